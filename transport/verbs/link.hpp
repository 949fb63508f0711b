#pragma once

#include "transport/verbs/control_links.hpp"
#include "transport/verbs/frame_pair.hpp"
#include "transport/verbs/strand.hpp"

namespace herald::transport::verbs {

/// What all links share.
struct workshop {
  host& home() const { return meters->owner; }

  const options settings;
  const std::chrono::nanoseconds peer_timeout;
  const peer_id self;
  const std::shared_ptr<adapters> memory;
  control_links control;
  std::optional<counters> meters{};
  std::deque<rail> rails{};
};

/// The way to one peer: a queue pair for frames on the first track, and a strand on each.
///
/// Whatever ends it, it goes the same way. Its queue pairs stop, its copies fail, the frames that
/// have come are delivered, and then the host hears the first cause.
class link {
public:
  link(workshop* shop, peer_id peer) : shop_(*shop), peer_(peer) {}
  link(const link&) = delete;
  link& operator=(const link&) = delete;
  ~link();

  peer_id peer() const { return peer_; }

  /// The host is to hear `connected`.
  void await();

  // What happens on the control link.
  void on(control_links::opened news);
  void on(const control_links::said& news);
  void on(const departure& how);

  /// Null unless frames can be posted.
  frame_pair* frames() { return stage_ == stage::ready ? &*frames_ : nullptr; }

  bool start_copy(const remote_copy& work);

  /// Parts from the peer with no word to the host, once the peer has all that was posted.
  void leave();

  /// Does what completions and failures have made due. Returns true if it has to be called again
  /// after each poll.
  bool advance();

  /// It waits for a completion, and perhaps no caller does.
  bool needs_waking() const { return stage_ == stage::probing || stage_ == stage::leaving; }
  bool has_ended() const { return stage_ == stage::ended; }

  bool is_attended = false; ///< For the transport.

private:
  enum class stage : std::uint8_t {
    dialling,
    awaiting_ports,
    awaiting_numbers,
    awaiting_connection,
    probing, ///< Being on one kind of fabric does not mean that a packet gets through.
    awaiting_ready,
    ready,
    leaving,  ///< This side has disconnected, and waits for its last frames to be acknowledged.
    ending,   ///< It has stopped, and delivers the peer's last frames.
    declined, ///< It stays, so that a later `connect` does not try again.
    ended,
  };

  // These are in link_setup.cpp.
  void on_port(const port_address& address, std::uint64_t count);
  void make_pairs();
  void connect_pairs(const pair_numbers& theirs);
  void probe();
  void finish_probe();
  void become_ready();
  void decline(const std::string& cause);

  void drop_strands();
  void fail(const std::string& cause);
  void end(departure how);

  workshop& shop_;
  const peer_id peer_;
  stage stage_ = stage::dialling;
  bool is_awaited_ = false;
  bool peer_is_ready_ = false;
  std::vector<port_address> our_ports_; ///< As the peer was told, so that both lay the same tracks.
  std::vector<port_address> their_ports_;
  std::vector<track> tracks_;
  std::uint32_t first_packet_ = 0;
  std::optional<frame_pair> frames_;
  std::array<std::unique_ptr<strand>, memory::max_adapters> strands_; ///< By track.
  std::string their_cause_;
  departure ending_;
  std::uint64_t ends_at_ = 0; ///< A horizon of the frames' rail.
};

} // namespace herald::transport::verbs
