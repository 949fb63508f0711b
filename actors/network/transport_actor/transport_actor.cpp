#include "actors/network/transport_actor/transport_actor.hpp"

#include "actors/network/connection_manager/address.hpp"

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

transport_actor::transport_actor(kernel& shared, const surroundings& around, unsigned index,
                                 const transport::transport_info& info,
                                 std::unique_ptr<transport::transport> mechanism)
    : actor(shared, info.name),
      net_(around.net),
      watches_(around.watches),
      peers_(around.peers),
      heap_(around.heap),
      index_(index),
      self_only_(info.self_only),
      posts_while_delivering_(info.posts_while_delivering),
      transport_(std::move(mechanism)),
      bytes_pulled_(
          add_counter({"pulled_bytes", "What it has copied straight from peers' memory."})),
      bytes_pushed_(
          add_counter({"pushed_bytes", "What it has copied straight into peers' memory."})),
      posts_queued_(
          add_counter({"queued_posts", "Times that something to send had to wait for room."})) {
  set_polled(info.polled);
  transport_->open(*this);
}

void transport_actor::receive(const dial_peer& message) {
  if (queues_.obtain(message.peer).lost) return; // The connection manager is about to hear.
  transport_->connect(message.peer, message.address);
}

void transport_actor::receive(const open_service& message) {
  const bool is_client = message.side->is_client();
  if (is_client && (!knows(message.server) || queues_.obtain(message.server).lost)) return;
  transport_->open_service(message.side, message.server,
                           is_client ? introduction_for(net_, message.server) : "");
}

void transport_actor::receive(const hang_up& message) {
  transport_->disconnect(message.failure.peer);
  report(message.failure);
}

void transport_actor::receive(const forget_peer& message) {
  transport_->disconnect(message.peer);
  std::erase(backlog_, queues_.find(message.peer));
  queues_.erase(message.peer);
  note_unfinished();
}

void transport_actor::receive(const close_links& /*message*/) {
  closing_ = true;
}

void handle_in_place(actor& carrier, const try_frame& message) {
  static_cast<transport_actor&>(carrier).handle(message);
}

[[gnu::noinline]] void handle_within_delivery(actor& carrier, const try_frame& message) {
  static_cast<transport_actor&>(carrier).handle_within_delivery(message);
}

void transport_actor::handle_within_delivery(const try_frame& message) {
  if (!posts_while_delivering_ ||
      deliverer_.load(std::memory_order_relaxed) != memory::thread_address())
    return;
  count_lent();
  handle(message);
}

void transport_actor::handle(const try_frame& message) {
  const bool needs_no_arming =
      armed_for_ == audience::nobody ||
      (armed_for_ == audience::loops && message.level != transport::urgency::urgent);
  if (needs_no_arming && backlog_.empty()) [[likely]]
    *message.result =
        transport_->post(message.to, *message.header, *message.payload, 0, message.level);
}

void transport_actor::handle(const post_frame& message) {
  outgoing& frame = *message.frame;
  // Nobody is polling, so whatever this post leaves to wait for must be armed and woken anew.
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
    give_back(frame);
  }
}

/// The loops' bell makes every event queue readable, and each then arms anew. So nobody else need
/// arm or disarm on their account.
audience transport_actor::waiting_audience() const {
  if (shared().doorbells_wanted()) return audience::runtime;
  return shared().listeners != 0 ? audience::loops : audience::nobody;
}

void transport_actor::resume() {
  const audience waiting = self_only_ ? audience::nobody : waiting_audience();
  const bool armed = waiting != audience::nobody;
  if (std::exchange(armed_for_, waiting) != waiting || armed) transport_->arm(waiting);
  const bool worked = advance() != 0;
  if (closing_) {
    mark(shared().closed, transport_->close());
    mark(shared().owing, transport_->owes_ranks());
  }
  if (worked && (armed || self_only_)) {
    schedule(); // Nobody else will look for more, and a doorbell that has rung must be armed again.
  } else if (armed) {
    transport_->wake_peers(true);
  }
}

std::size_t transport_actor::advance() {
  std::size_t work = deferring_ != 0 ? deliver_deferred() : 0;
  work += transport_->poll();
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
    return give_back(frame);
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
  give_back(frame);
}

void transport_actor::finish(send_queue& queue, outgoing& frame) {
  queue[frame.way].erase(frame);
  --queue.length;
  give_back(frame);
}

template <class Message>
bool transport_actor::try_delivering(const port<Message>& to, const Message& message) {
  deliverer_.store(memory::thread_address(), std::memory_order_relaxed);
  const bool is_taken = try_lend(to, message);
  deliverer_.store(0, std::memory_order_relaxed);
  return is_taken;
}

bool transport_actor::deliver(peer_id from, const transport::frame_header& header,
                              std::span<const std::byte> payload) {
  const frame_arrived frame{from, &header, payload};
  if ((refusing_ | deferring_) != 0 ||
      !try_delivering(net_.frames[protocol_of(header)].arrived, frame)) [[unlikely]]
    return defer(frame);
  return true;
}

/// A turn is seldom taken for long, so at the first refusal the frame stays on its link.
bool transport_actor::defer(const frame_arrived& frame) {
  const protocol_id id = protocol_of(*frame.header);
  const std::uint32_t bit = 1U << id;
  const port<frame_arrived>& target = net_.frames[id].arrived;
  if ((deferring_ & bit) != 0) return deferred_[id].add(frame.from, *frame.header, frame.payload);
  const bool was_refused = (refusing_ & bit) != 0;
  refusing_ &= ~bit;
  if (try_lend(target, frame)) return true;
  if (was_refused) {
    deferring_ |= bit;
    deferred_[id].add(frame.from, *frame.header, frame.payload);
  } else {
    refusing_ |= bit;
    schedule();
  }
  target.target().call_back(*this);
  return was_refused;
}

std::size_t transport_actor::deliver_deferred() {
  std::size_t work = 0;
  for (auto& [id, frames] : deferred_) {
    const port<frame_arrived>& target = net_.frames[id].arrived;
    work += frames.offer([&](const frame_arrived& each) { return try_lend(target, each); });
    if (frames.empty()) {
      deferring_ &= ~(1U << id);
    } else {
      target.target().call_back(*this);
    }
  }
  announce_endings();
  return work;
}

bool transport_actor::deliver_burst(peer_id from, std::span<const transport::frame_view> frames) {
  const protocol_id id = protocol_of(*frames.front().header);
  for (const transport::frame_view& each : frames) {
    if (protocol_of(*each.header) != id) return false;
  }
  return deferring_ == 0 && try_delivering(net_.frames[id].burst, {from, frames});
}

std::span<std::byte> transport_actor::destination(peer_id from,
                                                  const transport::frame_header& header) {
  std::span<std::byte> found;
  if (deferring_ == 0)
    try_lend(net_.frames[protocol_of(header)].destination, {from, &header, &found});
  return found;
}

std::optional<transport::admission> transport_actor::admit(
    const std::shared_ptr<transport::service>& listener, std::string_view introduction,
    transport::client_identity who) {
  const std::optional<peer_id> client =
      peers_.add(listener, std::make_shared<const transport::client_identity>(std::move(who)));
  if (!client) return std::nullopt;
  const std::optional<way_there> way = best_way(net_, introduction);
  return {{*client, way && way->transport < index_ ? introduction_for(net_, *client) : ""}};
}

bool transport_actor::knows(peer_id peer) const {
  if (peers_.is_client(peer)) return peers_.service_of(peer) != nullptr;
  return peer.generation == 0 || peer.is_external();
}

peer_id transport_actor::recognize(transport::global_name caller, std::string_view address) {
  return peers_.admit({caller, peer_table::peer_record::reach::its_callees,
                       entry_for(net_.transports[index_].info, address)});
}

void transport_actor::mark(std::atomic<actor_set>& set, bool member) const {
  if (((set.load(std::memory_order_relaxed) & bit()) != 0) != member) set ^= bit();
}

void transport_actor::lose(peer_id peer, const transport::departure& how) {
  // The peer may never hear, and this rank may be waiting for something else.
  if (how.peer_may_be_well && !how.orderly && !peers_.is_client(peer))
    warn_once("a peer is out of reach: " + how.cause);
  report({how.orderly    ? outcome::peer_closed
          : how.rejected ? outcome::rejected
          : how.is_full  ? outcome::no_memory
                         : outcome::peer_failed,
          peer, how.cause, how.peer_may_be_well});
}

void transport_actor::warn_once(std::string_view cause) {
  if (!std::exchange(has_warned_, true)) net_.warn({name() + ": " + std::string(cause)});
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
  endings_.push_back(failure);
  announce_endings();
}

/// A peer's frames are all delivered before its end is told.
void transport_actor::announce_endings() {
  std::erase_if(endings_, [&](const peer_failure& each) {
    for (const auto& [id, frames] : deferred_) {
      if (frames.has_one_from(each.peer)) return false;
    }
    net_.connections.ended({each});
    return true;
  });
}

} // namespace herald::actors
