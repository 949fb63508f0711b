#pragma once

#include "transport/verbs/control_links.hpp"
#include "transport/verbs/message_queue_pair.hpp"
#include "transport/verbs/rdma_queue_pair.hpp"

namespace herald::transport::verbs {

/// The state that all links of the verbs transport share.
struct transport_context {
  host& home() const { return meters->owner; }

  const options settings;
  const std::chrono::nanoseconds peer_timeout;
  const peer_id self;
  const std::shared_ptr<memory_domain> memory;
  control_links control;
  std::optional<counters> meters{};
  std::deque<rail> rails{};
};

/// The connection to one peer: a queue pair for frames on the first pair of rails, and a queue pair
/// for RDMA on each pair of rails.
///
/// Every failure takes the same path. Its queue pairs stop, its copies fail, the frames that have
/// come are delivered, and then the host hears the first cause.
class link {
public:
  link(transport_context* context, peer_id peer) : context_(*context), peer_(peer) {}
  link(const link&) = delete;
  link& operator=(const link&) = delete;
  ~link();

  peer_id peer() const { return peer_; }

  /// Asks for a call of `host::connected` once the link is ready.
  void await();

  // What happens on the control link.
  void on(control_links::opened news);
  void on(const control_links::received& news);
  void on(const departure& how);

  /// Null unless frames can be posted.
  message_queue_pair* frames() { return stage_ == stage::ready ? &*frames_ : nullptr; }

  bool start_copy(const remote_copy& work);

  /// Disconnects with no call of `host::lose`, once the peer has all that was posted.
  void leave();

  /// Does what completions and failures have made due. Returns true if it has to be called again
  /// after each poll.
  bool advance();

  /// It waits for a completion, and perhaps no caller does.
  bool needs_waking() const { return stage_ == stage::probing || stage_ == stage::leaving; }
  bool has_ended() const { return stage_ == stage::ended; }

  bool is_advancing = false; ///< For the transport.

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

  /// Takes its own copy of the cause, which may be the fault of the queue pair that it destroys.
  void decline(std::string cause);

  void drop_rdma_pairs();
  void fail(const std::string& cause);
  void end(departure how);

  transport_context& context_;
  const peer_id peer_;
  stage stage_ = stage::dialling;
  bool is_awaited_ = false;
  bool peer_is_ready_ = false;
  std::vector<port_address>
      our_ports_; ///< As the peer was told, so that both pair the rails alike.
  std::vector<port_address> their_ports_;
  std::vector<rail_pair> rail_pairs_;
  std::uint32_t first_packet_ = 0;
  std::optional<message_queue_pair> frames_;
  std::array<std::unique_ptr<rdma_queue_pair>, memory::max_adapters> rdma_pairs_; ///< By rail pair.
  std::string their_cause_;
  departure ending_;
  std::uint64_t ends_at_ = 0; ///< The `rail::horizon` by which its last frames have been delivered.
};

} // namespace herald::transport::verbs
