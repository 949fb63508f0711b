#include "actors/transport_actor/transport_actor.hpp"

#include "actors/connection_manager/card.hpp"

namespace herald::actors {
namespace {

using transport::audience;

/// The most that one lane moves in one step, so that the turn soon comes free.
constexpr std::size_t step_bytes = 256 << 10;
constexpr std::size_t step_frames = 64;

bool writes(const outgoing& copy) {
  return copy.purpose == copy_kind::push || copy.purpose == copy_kind::put;
}

} // namespace

transport_actor::transport_actor(board& notices, const directory& actors, const watch_set& watches,
                                 unsigned index, const transport::offer& offer,
                                 std::unique_ptr<transport::transport> mechanism)
    : actor(notices, offer.name),
      actors_(actors),
      watches_(watches),
      index_(index),
      self_only_(offer.self_only),
      transport_(std::move(mechanism)),
      bytes_pulled_(
          add_counter({"pulled_bytes", "What it has copied straight from peers' memory."})),
      bytes_pushed_(
          add_counter({"pushed_bytes", "What it has copied straight into peers' memory."})),
      posts_queued_(
          add_counter({"queued_posts", "Times that something to send had to wait for room."})) {
  set_polled(offer.polled);
  transport_->open(*this);
}

void transport_actor::receive(const dial_peer& letter) {
  if (queues_.obtain(letter.peer).lost) return; // The connection manager is about to hear.
  transport_->connect(letter.peer, letter.address);
}

void transport_actor::receive(const open_service& letter) {
  const bool is_client = letter.side->is_client();
  if (is_client && (!knows(letter.server) || queues_.obtain(letter.server).lost)) return;
  transport_->open_service(letter.side, letter.server,
                           is_client ? introduction_for(actors_, letter.server) : "");
}

void transport_actor::receive(const hang_up& letter) {
  transport_->disconnect(letter.failure.peer);
  report(letter.failure);
}

void transport_actor::receive(const forget_peer& letter) {
  transport_->disconnect(letter.peer);
  std::erase(backlog_, queues_.find(letter.peer));
  queues_.erase(letter.peer);
  note_unfinished();
}

void transport_actor::receive(const close_links& /*letter*/) {
  closing_ = true;
}

void handle_in_place(actor& carrier, const try_frame& message) {
  static_cast<transport_actor&>(carrier).handle(message);
}

void transport_actor::handle(const try_frame& message) {
  if (armed_for_ == audience::nobody && backlog_.empty()) [[likely]]
    *message.result =
        transport_->post(message.to, *message.header, *message.payload, 0, message.level);
}

void transport_actor::handle(const post_frame& message) {
  outgoing& frame = *message.frame;
  // Nobody is polling, so whatever this post leaves to wait for must be armed and chased anew.
  // Event loops arm for themselves once their bell has rung.
  const bool is_urgent = frame.level == transport::urgency::urgent;
  if (armed_for_ == audience::runtime || (armed_for_ != audience::nobody && is_urgent)) schedule();
  const bool must_queue = frame.way == lane::copy ||
                          (!backlog_.empty() && !queues_.obtain(frame.peer)[frame.way].empty());
  std::size_t work = 0;
  if (must_queue || !write(frame, work)) return enqueue(frame);
  if (message.done != nullptr) {
    *message.done = true;
  } else {
    send(actors_.requests.returned, {&frame});
  }
}

void transport_actor::resume() {
  const audience waiting = self_only_ ? audience::nobody : notices().waiting();
  const bool armed = waiting != audience::nobody;
  if (std::exchange(armed_for_, waiting) != waiting || armed) transport_->arm(waiting);
  const bool worked = advance() != 0;
  if (closing_) mark(notices().closed, transport_->close());
  if (worked && (armed || self_only_)) {
    schedule(); // Nobody else will look for more, and a doorbell that has rung must be armed again.
  } else if (armed) {
    transport_->chase(true);
  }
}

std::size_t transport_actor::advance() {
  std::size_t work = transport_->poll();
  if (backlog_.empty()) [[likely]]
    return work;
  for (send_queue* queue : backlog_) {
    // The lanes share one link, so they take turns at its room.
    queue->bulk_first = !queue->bulk_first;
    work += advance(*queue, queue->bulk_first ? lane::bulk : lane::ordered);
    work += advance(*queue, queue->bulk_first ? lane::ordered : lane::bulk);
    work += advance(*queue, lane::copy);
  }
  std::erase_if(backlog_, [](const send_queue* queue) { return queue->length == 0; });
  note_unfinished();
  return work;
}

std::size_t transport_actor::advance(send_queue& queue, lane way) {
  std::size_t work = 0;
  while (work < step_frames && !queue[way].empty()) {
    outgoing& frame = *queue[way].front();
    if (!(way == lane::copy ? pull(frame, work) : write(frame, work))) break;
    finish(queue, frame);
  }
  return work;
}

/// Posts frames until the payload has gone, which returns true, or room or the budget runs out.
bool transport_actor::write(outgoing& frame, std::size_t& work) {
  const std::size_t start = frame.offset;
  do {
    const transport::post_result posted =
        transport_->post(frame.peer, frame.header, frame.payload, frame.offset, frame.level);
    if (!posted.done) return false;
    frame.offset += posted.bytes;
    ++work;
    if (frame.offset == frame.payload.size) [[likely]]
      return true;
  } while (frame.offset - start < step_bytes);
  return false;
}

/// Copies the next part of a payload from the peer's memory. Returns true if that ends the matter.
bool transport_actor::pull(outgoing& frame, std::size_t& work) {
  const std::size_t bytes = std::min(step_bytes, frame.payload.size - frame.offset);
  frame.failed = !transport_->read(frame.peer, frame.far.address + frame.offset,
                                   {frame.payload.base + frame.offset, bytes}, frame.payload.size);
  work += step_frames;
  if (frame.failed) return true;
  bytes_pulled_.add(bytes);
  frame.offset += bytes;
  return frame.offset == frame.payload.size;
}

void transport_actor::enqueue(outgoing& frame) {
  send_queue& queue = queues_.obtain(frame.peer);
  const bool needs_adapter = frame.way == lane::copy && frame.far.has_keys();
  if (!queue.lost && needs_adapter && start_copy(frame)) return;
  if (queue.lost || needs_adapter) {
    frame.failed = true;
    return send(actors_.requests.returned, {&frame});
  }
  posts_queued_.add();
  queue[frame.way].push_back(frame);
  if (queue.length++ == 0) backlog_.push_back(&queue);
  set_unfinished(true);
  if (self_only_ || armed_for_ != audience::nobody) schedule();
}

bool transport_actor::start_copy(outgoing& frame) {
  using direction = transport::remote_copy::direction;
  const transport::remote_copy work{writes(frame) ? direction::write : direction::read,
                                    frame.purpose >= copy_kind::get, frame.payload, frame.far,
                                    &frame};
  ++copies_out_; // The answer may come within the call.
  const bool accepted = transport_->start_copy(frame.peer, work);
  if (!accepted) --copies_out_;
  note_unfinished();
  return accepted;
}

void transport_actor::copied(void* ticket, bool completed) {
  outgoing& frame = *static_cast<outgoing*>(ticket);
  frame.failed = !completed;
  if (completed) (writes(frame) ? bytes_pushed_ : bytes_pulled_).add(frame.payload.size);
  --copies_out_;
  note_unfinished();
  send(actors_.requests.returned, {&frame});
}

void transport_actor::finish(send_queue& queue, outgoing& frame) {
  queue[frame.way].erase(frame);
  --queue.length;
  send(actors_.requests.returned, {&frame});
}

bool transport_actor::deliver(peer_id from, const transport::frame_header& header,
                              std::span<const std::byte> payload) {
  if (!try_lend(actors_.requests.arrived, {from, &header, payload})) [[unlikely]] {
    actors_.requests.arrived.target().call_back(*this);
    return false;
  }
  return true;
}

std::span<std::byte> transport_actor::destination(peer_id from,
                                                  const transport::frame_header& header) {
  std::span<std::byte> found;
  try_lend(actors_.requests.destination, {from, &header, &found});
  return found;
}

std::optional<transport::admission> transport_actor::admit(
    const std::shared_ptr<transport::service>& door, std::string_view introduction) {
  const std::optional<peer_id> guest = notices().guests.add(door);
  if (!guest) return std::nullopt;
  const std::optional<way_there> way = best_way(actors_, introduction);
  return {{*guest, way && way->transport < index_ ? introduction_for(actors_, *guest) : ""}};
}

bool transport_actor::knows(peer_id peer) const {
  const roster& guests = notices().guests;
  if (guests.is_guest(peer)) return guests.service_of(peer) != nullptr;
  return peer.generation == 0 || peer.is_foreign();
}

peer_id transport_actor::recognize(transport::global_name caller, std::string_view address) {
  return notices().guests.admit({caller, roster::passport::reach::its_callees,
                                 entry_for(actors_.transports[index_].offer, address)});
}

void transport_actor::mark(std::atomic<actor_set>& set, bool member) const {
  if (((set.load(std::memory_order_relaxed) & bit()) != 0) != member) set ^= bit();
}

void transport_actor::lose(peer_id peer, const transport::departure& how) {
  // The peer may never hear, and this rank may be waiting for something else.
  if (how.peer_may_be_well && !how.orderly && !notices().guests.is_guest(peer))
    warn_of_shortage("a peer is out of reach: " + how.cause);
  report({how.orderly    ? outcome::peer_closed
          : how.rejected ? outcome::rejected
                         : outcome::peer_failed,
          peer, how.cause, how.peer_may_be_well});
}

void transport_actor::warn_of_shortage(std::string_view cause) {
  if (!std::exchange(has_warned_, true))
    actors_.supervisor.warn({name() + ": " + std::string(cause)});
}

void transport_actor::report(const peer_failure& failure) {
  send_queue& queue = queues_.obtain(failure.peer);
  queue.lost = true;
  for (const chain<outgoing>& frames : queue.lanes) {
    while (outgoing* frame = frames.front()) {
      frame->failed = true;
      finish(queue, *frame);
    }
  }
  actors_.connections.lost({failure});
}

} // namespace herald::actors
