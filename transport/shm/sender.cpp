#include "transport/shm/sender.hpp"

namespace herald::transport::shm {
namespace {

/// With the wide arenas, the blocks and the inbox, these keep a rank's shared memory under 4 MiB.
constexpr std::size_t max_outbound_rings = 10;

/// A message above this size asks for the wide arena.
constexpr std::size_t narrow_message_bytes = 8 << 10;

// How much traffic a link carries before it tries for a ring: at first, and at most. A reader that
// turns rings away is asked less and less often.
constexpr std::uint64_t least_backoff = 16;
constexpr std::uint64_t max_backoff = 4096;

/// The larger one is a little faster, so it is taken if the budget has one for each peer.
std::size_t wide_arena_bytes(const options& settings) {
  const std::size_t peers = std::max(settings.ranks_on_host, 2U) - 1;
  return settings.wide_budget_bytes / wide_bytes >= peers ? wide_bytes : least_wide_bytes;
}

/// They take what wide arenas for all peers would leave of the budget, and one more.
std::size_t block_areas(const options& settings) {
  const std::size_t peers = std::max(settings.ranks_on_host, 2U) - 1;
  const std::size_t budget = settings.wide_budget_bytes;
  return 1 +
         (budget - std::min(budget, peers * wide_arena_bytes(settings))) / block_pool::area_bytes;
}

void drop_ring(outbound& out) {
  out.sent += out.ring->end.frames_written();
  out.ring.reset();
  out.blocked = out.owes_room = out.owes_answer = false;
}

} // namespace

sender::sender(link_set& links, const options& settings)
    : links_(links),
      has_ring_for_each_rank_(settings.ranks_on_host <= max_outbound_rings + 1),
      wide_arena_bytes_(wide_arena_bytes(settings)),
      rings_(max_outbound_rings),
      wide_rings_(settings.wide_budget_bytes / wide_arena_bytes_),
      areas_left_(block_areas(settings)) {}

void sender::open(host& owner) {
  host_ = &owner;
  frames_by_socket_ =
      owner.count({"frames_by_socket", "Frames that it has sent with no ring and no inbox."});
  frames_by_inbox_ = owner.count({"frames_by_inbox", "Frames that it has put in peers' inboxes."});
  rings_left_ = owner.count({"rings_left", "Rings that it has given up for wider or busier ones."});
}

// Frames.

/// It only ever jumps elsewhere, and so saves few registers.
post_result sender::post(peer_id peer, const frame_header& header, const memory::buffer& payload,
                         std::size_t offset, urgency level) {
  link* const known = links_.find_if_recent(peer);
  if (known == nullptr || !known->out.ring || !known->out.ring->end.fits_known_room(payload))
      [[unlikely]]
    return post_part(peer, header, payload, offset, level);
  link& to = *known;
  to.out.ring->end.write_whole(header, payload, level);
  ++to.out.for_ring.demand;
  if (const reader_state reader = announce(to.out, level); reader != reader_state::awake)
      [[unlikely]]
    return wake_or_post_again(to, reader, header, payload, level);
  return {true, payload.size};
}

post_result sender::post_part(peer_id peer, const frame_header& header,
                              const memory::buffer& payload, std::size_t offset, urgency level) {
  link* const known = links_.find(peer);
  if (known == nullptr || !known->is_open()) return {};
  link& to = *known;
  outbound& out = to.out;
  if (out.offered && out.offered->end.is_accepted()) [[unlikely]]
    start_offered_ring(to);
  if (!out.ring) return post_without_ring(to, header, payload, offset, level);
  const post_result result = out.ring->end.write(header, payload, offset, level);
  if (!result.done) {
    block(out);
  } else if (const reader_state reader = announce(out, level);
             reader != reader_state::awake && !wake(to, reader)) {
    return post_without_ring(to, header, payload, offset, level);
  } else {
    note_traffic(to, result.bytes, payload.size);
  }
  return result;
}

post_result sender::wake_or_post_again(link& to, reader_state reader, const frame_header& header,
                                       const memory::buffer& payload, urgency level) {
  return wake(to, reader) ? post_result{true, payload.size}
                          : post_without_ring(to, header, payload, 0, level);
}

post_result sender::post_without_ring(link& to, const frame_header& header,
                                      const memory::buffer& payload, std::size_t offset,
                                      urgency level) {
  outbound& out = to.out;
  post_result result;
  if (!out.inbox) {
    result = links_.send_frame(to, out.sent, header, payload, offset);
  } else if (const slot_ref claimed = out.inbox->claim()) {
    result = {true, out.inbox->publish(claimed, out.sent, header, payload, offset)};
    out.blocked = out.owes_room = false;
    if (out.inbox->wake_reader([&] { return to.socket->ring(); })) {
      out.owes_answer = false;
    } else if (level == urgency::urgent) {
      out.urgent_slot = claimed;
      out.owes_answer = true;
      note_owing(to);
    }
  } else {
    block(out);
    note_owing(to);
  }
  if (!result.done) return result;
  ++out.sent;
  (out.inbox ? frames_by_inbox_ : frames_by_socket_).add();
  note_traffic(to, result.bytes, payload.size);
  return result;
}

// Waking.

/// Returns false if the reader had closed the ring, and will not see the latest frame.
///
/// The peer's event loop may be busy with other things. So even after ringing its eventfd, this
/// side may still have to wake the peer's progress thread.
bool sender::wake(link& to, reader_state reader) {
  outbound_ring& current = *to.out.ring;
  if (reader == reader_state::closed) {
    const bool was_read = current.end.has_read(current.end.frames_written());
    if (!was_read) {
      --to.out.sent;
      current.end.take_back_last_frame();
    }
    on_ring_closed(to, current.serial);
    return was_read;
  }
  if (reader == reader_state::in_event_loop && current.loop_bell &&
      ::eventfd_write(current.loop_bell.get(), 1) == 0)
    return true;
  to.socket->ring();
  to.out.owes_answer = false;
  return true;
}

void sender::block(outbound& out) {
  if (std::exchange(out.blocked, true)) return;
  out.owes_room = true;
  if (armed_) host_->request_poll(); // To arm this link too.
}

void sender::note_owing(link& to) {
  if (!std::exchange(to.out.is_owing, true)) owing_.push_back(&to);
}

void sender::wake_peers(bool for_room) {
  for (const outbound::account* holder : rings_.holders()) {
    outbound& out = holder->owner->out;
    if (!out.ring) continue;
    const bool room = for_room && std::exchange(out.owes_room, false);
    const bool answer =
        std::exchange(out.owes_answer, false) && !out.ring->end.has_read(out.urgent_until);
    if (room || answer) holder->owner->socket->ring();
  }
  std::erase_if(owing_, [&](link* to) {
    outbound& out = to->out;
    if (!out.ring) {
      const bool answer =
          std::exchange(out.owes_answer, false) && !out.inbox->has_read(out.urgent_slot);
      if (for_room && std::exchange(out.owes_room, false)) {
        to->socket->tell(record::kind::need_room);
      } else if (answer) {
        to->socket->ring();
      }
    }
    out.is_owing = !out.ring && out.owes_room;
    return !out.is_owing;
  });
}

void sender::arm(bool armed) {
  armed_ = armed;
  for (const outbound::account* holder : rings_.holders()) {
    outbound& out = holder->owner->out;
    if (out.ring && out.blocked) out.ring->end.sleep(armed);
  }
}

// Rings.

void sender::note_traffic(link& to, std::size_t bytes, std::size_t message_bytes) {
  outbound& out = to.out;
  const std::uint64_t weight = weight_of(bytes);
  const bool is_large = message_bytes > narrow_message_bytes;
  rings_.note_traffic(out.for_ring, weight);
  if (is_large) wide_rings_.note_traffic(out.for_width, weight);
  if (is_large && areas_left_ != 0 && !(to.block_areas && to.block_areas->has_offered)) [[unlikely]]
    offer_blocks(to);
  if (out.offered || (out.ring && (!is_large || out.ring->is_wide()))) [[likely]]
    return;
  if (out.backoff == 0) { // Its first frame.
    out.backoff = least_backoff;
    out.until_offer = has_ring_for_each_rank_ && links_.is_trusted(to) ? 0 : least_backoff;
  }
  out.until_offer -= std::min(out.until_offer, weight);
  if (out.until_offer == 0) offer_ring(to, is_large);
}

/// Whatever fails here costs only speed.
void sender::offer_ring(link& to, bool wants_width) {
  outbound& out = to.out;
  out.until_offer = 4 * least_backoff;
  const auto evict_one = [this](link& quiet) { evict(quiet); };
  if (!rings_.make_room(out.for_ring, evict_one)) return;
  const bool is_wide = wants_width && wide_rings_.make_room(out.for_width, evict_one);
  if (out.ring && !is_wide) return;
  try {
    const std::size_t bytes = narrow_ring_bytes + (is_wide ? wide_arena_bytes_ : 0);
    memory::segment made = memory::segment::create("herald-ring", bytes, bytes);
    if (is_wide) made.populate(0, bytes);
    const record offer{record::kind::ring, out.offers + 1, {}};
    if (!to.socket->send(offer, std::array{made.take_file().get()})) return;
    out.offered = std::make_unique<outbound_ring>(std::move(made), ++out.offers, to.blocks);
  } catch (const std::system_error&) {
    out.until_offer = max_backoff;
    return;
  }
  out.until_offer = 0;
  rings_.grant(out.for_ring);
  if (is_wide) wide_rings_.grant(out.for_width);
}

void sender::start_offered_ring(link& to) {
  outbound& out = to.out;
  if (out.ring) {
    leave_ring(to);
  } else if (std::exchange(out.owes_answer, false)) {
    to.socket->ring(); // For the urgent frame in the inbox.
  }
  out.blocked = out.owes_room = false;
  out.ring.emplace(std::move(*std::exchange(out.offered, nullptr)));
  out.ring->end.start_at(out.sent);
}

/// The record wakes the reader, so this side owes it nothing more.
void sender::leave_ring(link& to) {
  outbound& out = to.out;
  to.socket->tell(record::kind::ring_left, out.ring->serial);
  rings_left_.add();
  drop_ring(out);
}

/// An offer stays until it is answered, or offers to a stopped reader would pile up.
void sender::evict(link& to) {
  outbound& out = to.out;
  if (out.blocked || (out.offered && !out.offered->end.is_accepted())) return;
  if (out.offered) start_offered_ring(to);
  leave_ring(to);
  out.until_offer = least_backoff;
  settle_accounts(out);
}

void sender::on_ring_closed(link& to, std::uint32_t serial) {
  outbound& out = to.out;
  if (out.offered && out.offered->serial == serial) {
    out.offered.reset();
  } else if (out.ring && out.ring->serial == serial) {
    if (out.ring->end.frames_written() >= max_backoff) out.backoff = least_backoff;
    drop_ring(out);
  } else {
    return;
  }
  out.until_offer = std::exchange(out.backoff, std::min(4 * out.backoff, max_backoff));
  settle_accounts(out);
}

void sender::settle_accounts(outbound& out) {
  if (!out.ring && !out.offered) rings_.release(out.for_ring);
  if (!(out.ring && out.ring->is_wide()) && !(out.offered && out.offered->is_wide()))
    wide_rings_.release(out.for_width);
}

// Blocks. Whatever fails here costs only speed.

/// They serve only a link that has large messages in both directions.
void sender::offer_blocks(link& to) {
  if (!to.out.ring || !to.out.ring->is_wide() || !to.in.ring || !to.in.ring->is_wide() ||
      !links_.is_trusted(to))
    return;
  if (!to.block_areas) to.block_areas = std::make_unique<link::areas>();
  to.block_areas->has_offered = true;
  try {
    constexpr std::size_t bytes = block_pool::area_bytes;
    memory::segment made = memory::segment::create("herald-blocks", bytes, bytes);
    made.populate(0, bytes);
    if (!to.socket->send({record::kind::blocks, 0, {}}, std::array{made.take_file().get()})) return;
    to.block_areas->own = std::move(made);
    --areas_left_;
  } catch (const std::system_error&) {
    return;
  }
}

bool sender::take_blocks(link& with, const memory::descriptor& file) {
  if (!links_.is_trusted(with)) return false;
  if (!with.block_areas) with.block_areas = std::make_unique<link::areas>();
  std::optional<memory::segment>& area = with.block_areas->peers;
  if (area) return false;
  area = memory::segment::try_attaching(file, {block_pool::area_bytes});
  if (!area) return true;
  area->populate(0, area->size());
  with.blocks.add_peers_area(area->data());
  with.socket->tell(record::kind::blocks_mapped);
  return true;
}

bool sender::start_own_blocks(link& with) {
  link::areas* const areas = with.block_areas.get();
  if (areas == nullptr || !areas->own || std::exchange(areas->is_accepted, true)) return false;
  with.blocks.add_own_area(areas->own->data());
  return true;
}

void sender::forget(link& to) {
  if (to.block_areas && to.block_areas->own) ++areas_left_;
  rings_.release(to.out.for_ring);
  wide_rings_.release(to.out.for_width);
  if (to.out.is_owing) std::erase(owing_, &to);
}

// What the reader says.

bool sender::take(link& with, link_set::incoming& got) {
  outbound& out = with.out;
  const std::uint32_t number = got.head.number;
  switch (got.head.what) {
    case record::kind::ring_closed: on_ring_closed(with, number); return true;
    case record::kind::blocks: return take_blocks(with, got.file);
    case record::kind::blocks_mapped: return start_own_blocks(with);
    case record::kind::room:
      if (!out.ring) out.blocked = out.owes_room = false; // So the next refusal asks again.
      return true;
    case record::kind::loop_bell:
      for (outbound_ring* each : {out.ring ? &*out.ring : nullptr, out.offered.get()}) {
        if (each != nullptr && each->serial == number) each->loop_bell = std::move(got.file);
      }
      return true;
    case record::kind::inbox:
      if (out.inbox || number == 0 || !links_.is_trusted(with)) return false;
      out.inbox_memory = memory::segment::try_attaching(got.file, {sizeof(inbox)});
      if (out.inbox_memory)
        out.inbox.emplace(*reinterpret_cast<inbox*>(out.inbox_memory->data()), number);
      return true;
    default: return false;
  }
}

} // namespace herald::transport::shm
