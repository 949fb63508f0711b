#pragma once

#include "transport/shm/sender.hpp"

namespace herald::transport::shm {

/// The shm transport's reading half. It delivers each link's frames in order, whichever way they
/// have come. A poll looks at a few rings, at one word of the inbox, and at no other link that has
/// nothing to do.
class receiver {
public:
  receiver(link_set& links, sender& sends);

  void open(host& owner);

  std::size_t poll() {
    std::size_t frames = 0;
    for (inbound_ring* each : rings_) frames += poll(*each);
    if (!links_.active().empty() || newest_->load(std::memory_order_relaxed) != 0 ||
        --polls_until_review_ == 0) [[unlikely]]
      frames += poll_links();
    return frames;
  }

  /// The peer has rung, so polls go on until the frames that are in its ring now are delivered.
  static void note_bell(const link& from) {
    if (from.in.ring) from.in.ring->due = cell_count;
  }

  /// Needs a fence.
  void arm(audience waiting);

  void forget(link& from);

private:
  enum class progress { none, refused, some, frame };

  // The ring that a link's frames take now.
  std::size_t poll(inbound_ring& source);
  std::size_t read_frames(inbound_ring& source);
  [[gnu::noinline]] unsigned read_burst(inbound_ring& source, unsigned limit);
  [[gnu::noinline]] bool may_read(inbound_ring& source);
  bool may_rest(const inbound_ring& source) const { return !armed_ && source.due == 0; }

  // All else.
  [[gnu::noinline]] std::size_t poll_links();
  std::size_t serve(link& from);
  progress step(link& from);
  progress take_next(link& from, bool has_ring_waiting);
  progress look_again(link& from);
  progress deliver(link& from, const frame_header& header, std::span<const std::byte> payload);
  void read_record(link& from);
  void collect();
  void announce_room();
  void offer_inbox(link& from);
  void accept_ring(link& from, const link_set::incoming& offer);
  void close_rings(link& from);
  void close_idle_rings();
  void drop(link& from, std::unique_ptr<inbound_ring>& which);

  static constexpr std::size_t batch_ending_bytes = 4 << 10;
  static constexpr unsigned polls_per_review = 1 << 16;

  link_set& links_;
  sender& sends_;
  host* host_ = nullptr;
  std::vector<inbound_ring*> rings_;
  const std::atomic<slot_ref>* newest_; ///< The inbox's, or a stand-in until there is one.
  unsigned polls_until_review_ = polls_per_review;
  bool armed_ = false;
  ring_budget<link> budget_;

  std::optional<memory::segment> inbox_memory_; ///< Made when a peer first needs it.
  std::unique_ptr<inbox_reader> inbox_;
  boost::unordered_flat_map<std::uint32_t, link*> writers_;
  std::uint32_t writers_admitted_ = 0;
  std::vector<peer_id> awaiting_room_;
  std::vector<link*> visiting_;
  memory::counter rings_closed_;
};

// These two are here so that they become part of the transport's `poll`.

inline std::size_t receiver::poll(inbound_ring& source) {
  if (source.now != inbound_ring::state::reading && !may_read(source)) [[unlikely]]
    return 0;
  try {
    return read_frames(source);
  } catch (const corrupt_ring& flaw) {
    source.now = inbound_ring::state::waiting;
    links_.abandon(source.from, flaw.what());
    return 0;
  }
}

/// Looking at the cell after a frame costs a cache miss, which a lone message should not wait for.
/// So a poll takes one frame from a ring that was quiet, and the next poll takes a batch. That ends
/// after a large frame: the waiter may be done, and the next message would be copied once more for
/// coming before its receive.
inline std::size_t receiver::read_frames(inbound_ring& source) {
  ring_reader& reader = source.end;
  link& from = source.from;
  bool was_large = false;
  const auto deliver = [&](const frame_header& header, std::span<const std::byte> payload) {
    was_large = payload.size() >= batch_ending_bytes;
    return host_->deliver(from.peer, header, payload);
  };
  unsigned frames = 0;
  while (frames < source.batch && !was_large && source.now == inbound_ring::state::reading &&
         reader.has_frame()) {
    if (source.batch == 1 && from.out.ring)
      from.out.ring->end.expect_write(); // A reply often follows.
    const unsigned burst = source.batch == 1 ? 0 : read_burst(source, source.batch - frames);
    if (burst == 0 && !reader.read(deliver)) break;
    frames += std::max(burst, 1U);
    from.in.for_ring.demand += std::max(burst, 1U);
    if (reader.return_room()) [[unlikely]]
      from.socket->ring();
  }
  if (source.due != 0) [[unlikely]] {
    source.due = reader.has_frame() ? source.due - std::min(source.due, frames) : 0;
    if (source.due != 0 && frames != 0) host_->request_poll();
  }
  if (frames == 0 && from.out.ring) from.out.ring->end.prepare_some();
  source.batch =
      frames == source.batch || source.now == inbound_ring::state::resting ? max_burst_frames : 1;
  return frames;
}

} // namespace herald::transport::shm
