#pragma once

#include <deque>
#include <map>
#include <set>

#include "actors/runtime/core_options.hpp"
#include "tests/support/lossy_path.hpp"

namespace herald::test::simulator {

using actors::duration;
using actors::time_point;

/// How badly a network behaves.
struct weather {
  duration longest_delay{};
  std::size_t refusal_odds = 0; ///< One post in so many is refused for no reason, if this is set.
  std::size_t frames_in_flight = 1024; ///< On one wire. A further post is refused.
  std::size_t largest_frame = 1 << 16;
  bool allows_pulls = false;

  /// If this is set, frames go as datagrams, of which one in so many is lost and another doubled.
  std::size_t loss_odds = 0;
};

/// Links and a clock for runtimes on one thread. It keeps `transport::transport`'s promises and
/// no more, and its dice decide all that those leave open.
class network {
public:
  network(int size, const weather& conditions, dice& luck);

  actors::configured_transport transport_for(int rank);
  actors::clock clock_for(int rank);

  time_point now() const { return now_; }
  void pass(duration time) { now_ += time; }

  /// Moves the clock on to the next arrival or alarm, or to `limit`. Returns false if there is
  /// none.
  bool skip_ahead(time_point limit);

  /// True once for each alarm that has come due.
  bool take_alarm(int rank);

  /// A process dies. The last of what it has posted may die with it.
  void kill(int rank);

  /// A process ends all its links in good order.
  void leave(int rank);

  /// Breaks a link at random, and returns its ends. Both find the other to have failed.
  std::optional<std::pair<int, int>> break_a_link();

  /// Puts a frame on a wire, as if its sender had.
  void forge(int from, int to, const transport::frame_header& header, bytes payload);

  std::size_t links_of(int rank) const { return node_of(rank).inbound.size(); }

  /// Those that it has sent, and those that it has been given.
  std::size_t frames_of(int rank) const { return node_of(rank).frames; }

  /// Changes whenever anything has happened, and depends on all that has.
  std::uint64_t history() const { return history_; }
  void note(std::uint64_t event) { history_ = (history_ ^ event) * 0x100000001b3 + 1; }

private:
  class adapter;

  struct frame {
    time_point due;
    transport::frame_header header;
    bytes payload;
  };

  /// One direction of a link.
  struct wire {
    std::deque<frame> frames;
    time_point last_due{};
    std::optional<transport::departure> end{}; ///< It follows the frames, at `last_due`.
    bool is_forgotten = false;                 ///< By its receiver.
    std::unique_ptr<lossy_path> datagrams{};   ///< Frames pass through these first.
  };

  struct node {
    network* home;
    transport::host* owner = nullptr;
    std::map<int, wire> inbound{};
    std::multimap<time_point, int> dials{};
    time_point alarm = actors::never;
    bool has_ended = false;
    std::size_t frames = 0;
  };

  const node& node_of(int rank) const { return nodes_.at(static_cast<std::size_t>(rank)); }
  node& node_of(int rank) { return nodes_.at(static_cast<std::size_t>(rank)); }
  wire& wire_of(int from, int to) { return node_of(to).inbound[from]; }
  time_point some_time_on();
  void carry_datagrams(wire& along);
  static void arrive(wire& along, std::span<const std::byte> whole);
  void end(int from, int to, bool orderly);

  void connect(int from, int to);
  void disconnect(int from, int to);
  transport::post_result post(int from, int to, const transport::frame_header& header,
                              const memory::buffer& payload, std::size_t offset);
  bool allows_pull(int reader, int owner);
  std::size_t poll(int rank);

  const weather weather_;
  dice& luck_;
  std::deque<node> nodes_;
  time_point now_{std::chrono::hours(1)};
  std::uint64_t history_ = 0;
};

} // namespace herald::test::simulator
