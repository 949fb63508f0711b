#include "transport/shm/receiver.hpp"

#include <cstring>

namespace herald::transport::shm {
namespace {

constexpr std::size_t max_inbound_rings = 16;

/// Beyond so many, a ring that has been idle this long is closed.
constexpr std::size_t max_idle_rings = 4;
constexpr std::chrono::seconds idle_time(1);

/// For one link in one poll.
constexpr unsigned max_steps = 64;

/// A reader that keeps up with a stream takes each line from the writer just as that needs it, and
/// slows it down. So after a burst of some frames it leaves the ring alone for a few more.
constexpr unsigned least_streaming_frames = 3;
constexpr std::chrono::nanoseconds rest_after_burst(300);

constinit const std::atomic<slot_ref> no_inbox{0};

record head_of(std::span<const std::byte> held) {
  record head{};
  std::memcpy(&head, held.data(), sizeof head);
  return head;
}

} // namespace

receiver::receiver(link_set& links, sender& sends)
    : links_(links), sends_(sends), newest_(&no_inbox), budget_(max_inbound_rings) {}

void receiver::open(host& owner) {
  host_ = &owner;
  rings_closed_ = owner.count({"rings_closed", "Peers' rings that it has closed for being quiet."});
}

void receiver::arm(audience waiting) {
  armed_ = waiting != audience::nobody;
  for (inbound_ring* each : rings_) {
    if (waiting == audience::loops && !std::exchange(each->knows_our_bell, true)) {
      each->from.socket->send({record::kind::loop_bell, each->serial, {}},
                              std::array{host_->loop_bell().get()});
    }
    each->end.sleep(waiting);
  }
  if (inbox_) inbox_->sleep(armed_);
}

// Polling a ring.

bool receiver::may_read(inbound_ring& source) {
  if (source.now == inbound_ring::state::waiting) {
    if (source.end.has_frame()) links_.activate(source.from);
    return false;
  }
  if (may_rest(source) && clock::now() < source.rests_until) return false;
  source.now = inbound_ring::state::reading;
  return true;
}

unsigned receiver::read_burst(inbound_ring& source, unsigned limit) {
  const unsigned frames = source.end.read_burst(limit, [&](std::span<const frame_view> burst) {
    return host_->deliver_burst(source.from.peer, burst);
  });
  if (frames >= least_streaming_frames && frames < limit && may_rest(source)) {
    source.now = inbound_ring::state::resting;
    source.rests_until = clock::now() + rest_after_burst;
  }
  return frames;
}

// Links that have something else to do.

std::size_t receiver::poll_links() {
  if (polls_until_review_ == 0) close_idle_rings();
  collect();
  std::size_t frames = 0;
  visiting_.swap(links_.active());
  for (link* from : visiting_) frames += serve(*from);
  visiting_.clear();
  announce_room();
  return frames;
}

void receiver::announce_room() {
  if (awaiting_room_.empty() || !inbox_->has_room()) return;
  for (const peer_id each : std::exchange(awaiting_room_, {})) {
    const link* writer = links_.find(each);
    if (writer != nullptr && writer->is_open()) writer->socket->tell(record::kind::room);
  }
}

void receiver::collect() {
  if (!inbox_) return;
  inbox_->collect([&](std::uint32_t writer) -> inbox_reader::backlog* {
    const auto found = writers_.find(writer);
    if (found == writers_.end()) return nullptr;
    links_.activate(*found->second);
    return &found->second->in.slots;
  });
}

/// The link may be gone afterwards.
std::size_t receiver::serve(link& from) {
  std::size_t frames = 0;
  progress last = progress::some;
  try {
    for (unsigned steps = 0; steps < max_steps && last > progress::refused; ++steps) {
      last = from.in.is_corrupt ? progress::none : step(from);
      if (last == progress::frame) ++frames;
    }
  } catch (const corrupt_ring& flaw) {
    links_.abandon(from, flaw.what());
  }
  from.is_active = false;
  if (last == progress::none)
    return from.ending && links_.report_ending(from) ? frames + 1 : frames;
  links_.activate(from);
  if (last != progress::refused) host_->request_poll(); // The host asks for one after a refusal.
  return frames;
}

/// A writer uses one way at a time. So once a frame has been seen elsewhere, the ring holds all
/// that it ever will.
receiver::progress receiver::step(link& from) {
  inbound& in = from.in;
  if (in.held.empty() && from.is_readable) {
    read_record(from);
    return progress::some;
  }
  const bool is_next_left = in.next_ring && in.next_ring->is_left;
  const bool has_ring_waiting = in.next_ring && in.next_ring->end.has_frame();
  const bool has_later = has_ring_waiting || !in.slots.empty() || !in.held.empty();
  if (is_next_left && !has_ring_waiting) drop(from, in.next_ring);
  if (in.ring) {
    if (!has_later && !in.ring->is_left && !from.ending) return progress::none;
    ring_reader& reader = in.ring->end;
    if (reader.has_frame()) {
      const bool is_taken = reader.read([&](const frame_header& header, auto payload) {
        return host_->deliver(from.peer, header, payload);
      });
      return is_taken ? progress::frame : progress::refused;
    }
    drop(from, in.ring);
  }
  return has_later ? take_next(from, has_ring_waiting) : progress::none;
}

receiver::progress receiver::take_next(link& from, bool has_ring_waiting) {
  inbound& in = from.in;
  if (!in.slots.empty() && inbox_->front(in.slots).number == in.received) {
    const inbox_reader::frame next = inbox_->front(in.slots);
    const progress result = deliver(from, next.header, next.payload);
    if (result == progress::frame) inbox_->pop(in.slots);
    return result;
  }
  if (!in.held.empty() && head_of(in.held).number == in.received) {
    const progress result =
        deliver(from, head_of(in.held).header, std::span(in.held).subspan(sizeof(record)));
    if (result == progress::frame) in.held = std::vector<std::byte>();
    return result;
  }
  if (!has_ring_waiting || in.next_ring->end.first_frame() != in.received) return look_again(from);
  in.ring = std::move(in.next_ring);
  in.ring->now = inbound_ring::state::reading;
  in.has_looked_again = false;
  note_bell(from);
  host_->request_poll();
  return progress::some;
}

/// The next frame was written before one that has been seen, so one more look must find it.
receiver::progress receiver::look_again(link& from) {
  if (std::exchange(from.in.has_looked_again, true)) {
    links_.abandon(from, "it sent a frame out of order");
  } else {
    collect();
    from.is_readable = !from.ending;
  }
  return progress::some;
}

receiver::progress receiver::deliver(link& from, const frame_header& header,
                                     std::span<const std::byte> payload) {
  if (!host_->deliver(from.peer, header, payload)) return progress::refused;
  ++from.in.received;
  from.in.has_looked_again = false;
  budget_.note_traffic(from.in.for_ring, weight_of(payload.size()));
  return progress::frame;
}

void receiver::read_record(link& from) {
  std::optional<link_set::incoming> got = links_.receive(from);
  if (from.ending) return collect(); // The inbox may hold its last frames.
  if (!got) return;
  inbound& in = from.in;
  switch (got->head.what) {
    case record::kind::bell: return;
    case record::kind::frame:
      in.held.assign(got->bytes.begin(), got->bytes.end());
      // A writer that has a ring coming has no use for the inbox.
      if (in.writer_id == 0 && in.received != 0 && !in.next_ring && links_.is_trusted(from))
        offer_inbox(from);
      return;
    case record::kind::ring: return accept_ring(from, *got);
    case record::kind::ring_left:
      for (inbound_ring* each : {in.ring.get(), in.next_ring.get()}) {
        if (each != nullptr && each->serial == got->head.number) each->is_left = true;
      }
      return;
    case record::kind::need_room:
      if (in.writer_id == 0) break;
      return awaiting_room_.push_back(from.peer);
    default:
      if (sends_.take(from, *got)) return;
  }
  links_.abandon(from, "it sent a malformed record");
}

// The ways that a link is given. Whatever fails here costs only speed.

void receiver::offer_inbox(link& from) {
  if (!inbox_) {
    try {
      inbox_memory_ = memory::segment::create("herald-inbox", sizeof(inbox), sizeof(inbox));
    } catch (const std::system_error&) {
      return;
    }
    inbox_ = std::make_unique<inbox_reader>(*reinterpret_cast<inbox*>(inbox_memory_->data()));
    newest_ = &inbox_->newest();
    host_->request_poll(); // To arm it.
  }
  const record offer{record::kind::inbox, writers_admitted_ + 1, {}};
  if (!from.socket->send(offer, std::array{inbox_memory_->file().get()})) return;
  from.in.writer_id = ++writers_admitted_;
  writers_.emplace(from.in.writer_id, &from);
}

void receiver::accept_ring(link& from, const link_set::incoming& offer) {
  inbound& in = from.in;
  close_idle_rings();
  const bool has_room =
      !in.next_ring && budget_.make_room(in.for_ring, [this](link& quiet) { close_rings(quiet); });
  std::optional<memory::segment> mapped =
      has_room
          ? memory::segment::try_attaching(
                offer.file, {narrow_ring_bytes, narrow_ring_bytes + least_wide_bytes, sizeof(ring)})
          : std::nullopt;
  if (!mapped) return from.socket->tell(record::kind::ring_closed, offer.head.number);
  in.next_ring =
      std::make_unique<inbound_ring>(std::move(*mapped), offer.head.number, from, from.blocks);
  in.next_ring->end.accept();
  rings_.push_back(in.next_ring.get());
  budget_.grant(in.for_ring);
  host_->request_poll(); // To arm it.
}

/// This needs nothing of the writer, which may be stopped. A ring that holds a frame stays.
void receiver::close_rings(link& from) {
  for (std::unique_ptr<inbound_ring>* each : {&from.in.next_ring, &from.in.ring}) {
    if (!*each || !(*each)->end.try_closing()) continue;
    from.socket->tell(record::kind::ring_closed, (*each)->serial);
    rings_closed_.add();
    drop(from, *each);
  }
}

void receiver::close_idle_rings() {
  polls_until_review_ = polls_per_review;
  if (rings_.size() <= max_idle_rings) return;
  const clock::time_point now = clock::now();
  std::vector<link*> idle;
  for (inbound_ring* each : rings_) {
    const std::uint32_t frames = each->end.frames_read();
    if (std::exchange(each->frames_seen, frames) != frames) each->seen_at = now;
    const inbound& in = each->from.in;
    const inbound_ring* busiest = in.ring ? in.ring.get() : in.next_ring.get();
    if (each == busiest && now - each->seen_at >= idle_time) idle.push_back(&each->from);
  }
  for (link* each : idle) {
    if (rings_.size() > max_idle_rings) close_rings(*each);
  }
}

void receiver::drop(link& from, std::unique_ptr<inbound_ring>& which) {
  if (!which) return;
  from.in.received += which->end.frames_read();
  std::erase(rings_, which.get());
  which.reset();
  if (!from.in.ring && !from.in.next_ring) budget_.release(from.in.for_ring);
}

/// A peer that has not hung up may be filling a slot, which is freed when it has been pushed.
void receiver::forget(link& from) {
  inbound& in = from.in;
  drop(from, in.ring);
  drop(from, in.next_ring);
  if (writers_.erase(in.writer_id) == 0) return;
  while (!in.slots.empty()) inbox_->pop(in.slots);
  if (from.has_hung_up) inbox_->forget(in.writer_id);
  announce_room();
}

} // namespace herald::transport::shm
