#pragma once

#include <deque>
#include <set>

#include "transport/verbs/reliable_queue_pair.hpp"

namespace herald::transport::verbs {

/// The keys of memory for which a copy that was `in_order` has failed. Its owner will do that one
/// again, so no later one may succeed.
using failed_keys = std::set<decltype(memory::remote_address::keys)>;

/// A copy that has been accepted. It is reported when the last of its stripes lets go of it.
struct copy_job {
  void report(host& owner) const {
    if (failed && work.in_order) out_of_order.insert(work.remote.keys);
    owner.copied(work.ticket, !failed);
  }

  remote_copy work;
  failed_keys& out_of_order;
  unsigned stripes_out = 0;
  bool failed = false;
};

/// A queue pair for a link's reads and writes on one rail. These have queue pairs of their own so
/// that they go on while the peer has no buffer for frames, and so that one which is refused does
/// not end the link.
///
/// A stripe goes in pieces, whose local side is the first of these that works: the work request
/// itself, a registration that is kept, one that is made for the piece, or a buffer.
class rdma_queue_pair final : public reliable_queue_pair {
public:
  rdma_queue_pair(memory_domain& memory, rail& home, peer_id peer, unsigned their_rail,
                  const port_address& to);
  rdma_queue_pair(const rdma_queue_pair&) = delete;
  rdma_queue_pair& operator=(const rdma_queue_pair&) = delete;

  /// Fails the stripes that it still has.
  ~rdma_queue_pair() override;

  /// Takes on some of a job's bytes. The job counts it already.
  void add(std::shared_ptr<copy_job> job, std::size_t from, std::size_t to);

  /// Posts what there is room for. Returns true if more is waiting.
  bool post_more();

  bool has_stripes() const { return !stripes_.empty(); }

  /// Suppresses `host::copied` for the stripes that are left, as the host is being destroyed.
  void abandon() { is_abandoned_ = true; }

private:
  struct stripe {
    std::shared_ptr<copy_job> job;
    std::size_t next;
    std::size_t end;
    bool is_staged = false;
  };

  struct piece {
    std::size_t offset;
    std::size_t bytes;
    memory_domain::registration pinned{};
    std::byte* buffer = nullptr;
    std::uint64_t request = 0;
  };

  std::optional<piece> next_piece(stripe& part);
  void post_piece(stripe& part, piece next);
  void on_success(std::uint64_t last) override;
  void release(piece& done);
  void finish(const stripe& part, bool completed);

  memory_domain& memory_;
  const unsigned their_rail_;
  const std::size_t piece_bytes_;
  std::deque<stripe> stripes_;
  std::size_t stripes_posted_ = 0; ///< These come first.
  std::deque<piece> pieces_;
  std::size_t bytes_out_ = 0;
  std::uint64_t last_ordered_read_ = 0; ///< Zero once it is complete.
  bool is_abandoned_ = false;
};

} // namespace herald::transport::verbs
