#pragma once

#include <list>
#include <set>

#include "transport/peer_map.hpp"
#include "transport/tcp/stream.hpp"

namespace herald::transport::tcp {

/// The connections that carry frames, and when to look at them.
///
/// Looking costs a system call, so quiet links are left to the runtime's epoll set and cost a
/// spinner nothing. Traffic makes the set hot: spinners then poll it, and it leaves that epoll set,
/// so that frames do not wake the runtime's thread too. While it is hot a timer ticks. Each tick
/// sends what was held back and lets that thread look, and ticks with no traffic cool the set.
///
/// An idle link may be paused. Each side then sends a last prefix, and forgets the connection once
/// it has read the other's. Either makes a new one when it next has something to send.
class link_set {
public:
  link_set(transport_context& context, std::size_t job_size);

  void add(peer_id peer, connection made);
  bool has(peer_id peer) const { return by_peer_.find(peer) != nullptr; }
  bool is_pausing(peer_id peer) const { return has(peer) && (*by_peer_.find(peer))->is_pausing; }
  bool has_paused(peer_id peer) const { return paused_.contains(peer); }
  bool empty() const { return links_.empty(); }

  void pause(peer_id peer) {
    if (link* const* found = by_peer_.find(peer)) pause(**found);
  }

  /// Disconnects from the peer at once. Its connection stays until the peer has all that was
  /// posted. A peer that `is_owed` that is waited for as long as it lives.
  void remove(peer_id peer, bool is_owed);

  /// Does that for all.
  void remove_all(const std::function<bool(peer_id)>& is_owed);
  bool owes_any() const;

  post_result post(peer_id to, const frame_header& header, const memory::buffer& payload,
                   std::size_t offset, urgency level);
  std::size_t poll();
  void hasten_poll() { polls_to_skip_ = 0; }
  void arm(audience waiting);

  bool on_readable(int fd);
  void on_time(clock::time_point now);

private:
  struct link {
    link(transport_context& context, peer_id id, connection made)
        : peer(id), wire(std::move(made)), out(context, wire), in(context, wire, id) {}

    peer_id peer;
    connection wire;
    stream_writer out;
    stream_reader in;
    delivery_monitor deliveries;
    std::uint64_t burst = 0; ///< The value of `bursts_` at its last post.
    bool holding = false;
    bool awaits_room = false;
    bool unconfirmed = false; ///< It has written since all was last seen acknowledged.
    bool ended = false;
    bool is_used = true;     ///< Since the last look for idle links.
    bool is_pausing = false; ///< This side has sent its pause.
    connection successor;    ///< The peer's next connection, which waits until this one is read.

    /// Set once only the peer's end matters. It is `max` if the peer must get all, however late.
    std::optional<clock::time_point> leave_by;
  };

  std::size_t serve(link& with, bool writable);
  std::size_t serve_ready();
  void flush(link& with);
  void flush_held();
  void note_room(link& with);
  void say_goodbye(link& with, bool is_owed);
  void leave(link& with, bool is_owed);
  void pause_idle_links(clock::time_point now);
  void pause(link& with);
  void finish_pausing(link& with);
  void end(link& with, const departure& how);
  void check_deliveries(clock::time_point now);
  void sweep();
  void heat();
  void look_soon();
  void start_ticking();
  void set_watched(bool watched);

  transport_context& context_;
  const std::size_t job_size_;
  memory::descriptor set_;
  std::list<link> links_;
  peer_map<link*> by_peer_;
  std::vector<link*> held_;
  std::vector<link*> stalled_; ///< Those with leftovers.
  link* latest_ = nullptr;     ///< The last that had something to read.
  std::set<peer_id> paused_;
  clock::time_point next_idle_look_ = clock::time_point::max();
  bool has_ended_ = false;
  std::uint64_t bursts_ = 1; ///< A poll ends every link's burst.

  bool hot_ = false;
  bool had_traffic_ = false;
  unsigned quiet_ticks_ = 0;
  std::uint64_t bursts_at_tick_ = 0;

  bool watched_ = false;
  bool just_armed_ = false;
  bool sleeper_waits_ = false;
  unsigned looks_ = 0;
  unsigned quiet_looks_ = 0;
  unsigned polls_to_skip_ = 0;
  clock::time_point next_tick_;
  clock::time_point next_check_ = clock::time_point::max();

  stream_reader::scratch scratch_;
};

} // namespace herald::transport::tcp
