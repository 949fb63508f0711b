#pragma once

#include "transport/verbs/connection.hpp"
#include "transport/verbs/rdma_queue_pair.hpp"

namespace herald::transport::verbs {

struct paired_rails {
  std::vector<port_address> their_ports;
  std::vector<rail_pair> pairs;
};

/// A link's reads and writes. Each pair of rails gets a queue pair for them when a copy first wants
/// it, and another if that fails.
///
/// The queue pairs are only lent. When its rail recalls one, a side starts no more copies on it,
/// and says `recall` once its last has ended. The other does likewise, and then drops it. So no
/// copy fails for that.
class link_copies {
public:
  link_copies(transport_context& context, peer_id peer, const paired_rails& rails)
      : context_(context), peer_(peer), rails_(rails) {}
  link_copies(const link_copies&) = delete;
  link_copies& operator=(const link_copies&) = delete;

  /// The host is being destroyed, and hears no more of its copies.
  ~link_copies();

  void add(const remote_copy& work) { waiting_.push_back(work); }

  /// Makes the queue pairs that there is room for, before any copy wants them.
  void offer_all();

  /// Takes a message for one of its slots.
  void hear(const control_links::received& news, const std::string& peers_cause, bool is_leaving);

  /// Returns true if it has to be called again after each poll.
  bool advance(bool is_leaving);

  bool is_probing() const { return std::ranges::any_of(slots_, &connection::is_probing); }
  bool has_queue_pairs() const { return !std::ranges::all_of(slots_, &connection::is_vacant); }

  /// Fails all copies, and tells the peer nothing.
  void discard();

private:
  struct slot : connection {
    using connection::connection;

    rdma_queue_pair* pair() const { return static_cast<rdma_queue_pair*>(end()); }

    bool peer_has_recalled = false;
    bool is_closing = false; ///< New copies wait for its successor.
    bool has_said_recall = false;
  };

  void make_slots();
  void offer(unsigned index);
  static void advance(slot& place);
  bool give_back_if_recalled(unsigned index);
  bool try_to_start(const remote_copy& work);
  void fail_waiting();

  transport_context& context_;
  const peer_id peer_;
  const paired_rails& rails_;
  failed_keys out_of_order_;
  std::vector<slot> slots_; ///< By rail pair, once there has been a copy.
  std::list<remote_copy> waiting_;
  unsigned ordered_slot_ = 0;
};

} // namespace herald::transport::verbs
