// How puts and requests arrive at the RMA target, and take their turns.

#include "actors/protocols/rma/target.hpp"

#include "actors/operations/receipt.hpp"

namespace herald::actors {
namespace {

/// The part's owner may wait on this word, and then read what was put before it.
void store_after_earlier_puts(std::byte* to, frame::bytes data) {
  using word = std::uint64_t;
  if (data.size() != sizeof(word) || reinterpret_cast<std::uintptr_t>(to) % sizeof(word) != 0) {
    std::atomic_thread_fence(std::memory_order_release);
    return memory::copy_whole(to, data.data(), data.size());
  }
  word value = 0;
  std::memcpy(&value, data.data(), sizeof value);
  std::atomic_ref(*reinterpret_cast<word*>(to)).store(value, std::memory_order_release);
}

} // namespace

rma_target::rma_target(const protocol_setup& setup, const request_handlers& notices)
    : protocol(setup),
      handlers_(notices),
      self_(setup.bulk.self),
      locks_(setup.shared.time,
             [this](const return_address& to, outcome result, int culprit) {
               const rma_wire::verdict said{.own = result, .culprit = culprit};
               channel_.send(channel_.to(to.peer),
                             frame::make(rma_wire::to_origin::answer, to.number,
                                         std::bit_cast<std::uint64_t>(said)),
                             {}, transport::urgency::urgent);
             }),
      served_(add_counter({"served_requests", "One-sided requests that it has finished."})),
      refused_(add_counter({"refused_requests", "Those that were out of bounds, or too late."})),
      waiting_(add_counter(
          {"waiting_requests", "Those that wait for their turn.", memory::metric_kind::level})),
      most_held_(add_counter({"request_buffers_peak", "The most requests that it has held at once.",
                              memory::metric_kind::peak})),
      lock_waiters_(add_counter({"lock_waiters", "Requests that wait for one of its locks.",
                                 memory::metric_kind::level})) {}

void rma_target::on_frame(link& with, const frame::header& header, frame::bytes payload) {
  using enum rma_wire::to_target;
  const auto type = frame::type_of<rma_wire::to_target>(header);
  if (type == wake_up) return; // Its coming has done that.
  if (type > large_request || frame::size_of(header) > rma_wire::max_eager_bytes) frame::reject();
  origin& from = origins_.obtain(with.peer, with.peer);
  shared().serving.store(true, std::memory_order_relaxed);
  if (type == large_request) {
    const remote_buffer bytes = bulk_transfer::read_request(with, payload);
    if (bytes.size >
        rma_wire::max_layout_words * sizeof(std::ptrdiff_t) + rma_wire::max_eager_bytes)
      frame::reject();
    from.arriving = {frame::number_of(header), frame::value_of(header), 0, bytes};
    return enqueue(from);
  }
  credit_.charge(with, rma_wire::cost_of(frame::size_of(header)));
  const bool is_next = from.now == origin::stage::idle && from.line.empty();
  if (type == put && is_next) return apply_put(from, header, payload);
  hold(from, header, payload);
}

void rma_target::apply_put(origin& from, const frame::header& header, frame::bytes payload) {
  const area where{static_cast<std::int64_t>(frame::number_of(header)), frame::size_of(header)};
  const exposure* const part = part_for(frame::value_of(header));
  credit_.release(rma_wire::cost_of(where.size));
  if (part == nullptr || (where.size != 0 && !part->holds(where))) [[unlikely]]
    return refuse_put(from, part, header, payload);
  served_.add();
  const memory::buffer place = where.in(part->data);
  if (where.size <= sizeof(std::uint64_t) && payload.size() == where.size) {
    store_after_earlier_puts(place.base, payload);
  } else if (!channel::receive(channel_.to(from.peer), place, where.size, payload)) {
    return await_rest_of_put(from, part);
  }
  part->count_unanswered(true);
}

/// Its bytes are dropped as they come. The origin hears of it with its next answer.
void rma_target::refuse_put(origin& from, const exposure* part, const frame::header& header,
                            frame::bytes payload) {
  from.past[frame::value_of(header)].note_untold(part != nullptr ? outcome::out_of_bounds
                                                                 : outcome::released);
  refused_.add();
  if (!channel::receive(channel_.to(from.peer), {}, frame::size_of(header), payload))
    await_rest_of_put(from, nullptr);
  if (part != nullptr) part->count_unanswered(false);
}

void rma_target::await_rest_of_put(origin& from, const exposure* written) {
  from.now = origin::stage::taking_put;
  from.part = written;
  ++in_hand_;
}

/// A plain put that has to wait becomes a request.
void rma_target::hold(origin& from, const frame::header& header, frame::bytes payload) {
  const std::size_t size = frame::size_of(header);
  const bool is_put = frame::type_of<rma_wire::to_target>(header) == rma_wire::to_target::put;
  const std::size_t start = is_put ? sizeof(rma_wire::header) : 0;
  held_request& held = from.arriving;
  held = {frame::number_of(header), frame::value_of(header), rma_wire::cost_of(size)};
  // One that has to wait gets no larger buffer than its credit has paid for.
  if (from.line.empty() && !spare_bytes_.empty()) {
    held.bytes = std::move(spare_bytes_.back());
    spare_bytes_.pop_back();
  }
  held.bytes.resize(start + size);
  if (is_put) {
    rma_wire::header head{};
    head.key = frame::value_of(header);
    head.offset = static_cast<std::int64_t>(frame::number_of(header));
    head.size = size;
    std::memcpy(held.bytes.data(), &head, sizeof head);
  }
  if (channel::receive(channel_.to(from.peer), {held.bytes.data() + start, size}, size, payload))
    enqueue(from);
}

void rma_target::on_message_complete(link& with) {
  origin& from = *origins_.find(with.peer);
  if (from.now != origin::stage::taking_put) return enqueue(from);
  if (from.part != nullptr) from.part->count_unanswered(true);
  become_idle(from);
}

void rma_target::enqueue(origin& from) {
  from.line.push_back(std::exchange(from.arriving, {}));
  waiting_.add();
  most_held_.raise_to(waiting_.get() + in_hand_);
  if (from.now == origin::stage::idle && from.line.size() == 1) due_.push_back(&from);
}

/// Requests that came whole are still served.
void rma_target::on_peer_lost(const peer_lost& news, link* /*with*/) {
  origin* const from = origins_.find(news.peer);
  if (from == nullptr) return;
  credit_.release(std::exchange(from->arriving, {}).cost);
  if (from->now == origin::stage::taking_put) become_idle(*from);
  lost_.push_back(news.peer);
}

/// This comes last in each handler that can make an origin due.
bool rma_target::review() {
  for (; !due_.empty(); due_.pop_front()) take_next(*due_.front());
  if (!lost_.empty()) [[unlikely]]
    forget_lost_origins();
  return in_hand_ != 0;
}

void rma_target::forget_lost_origins() {
  std::erase_if(lost_, [&](peer_id each) {
    if (origins_.find(each)->now != origin::stage::idle) return false;
    origins_.erase(each);
    return true;
  });
}

void rma_target::become_idle(origin& from) {
  from.part = nullptr;
  from.now = origin::stage::idle;
  --in_hand_;
  if (!from.line.empty()) due_.push_back(&from);
  std::erase_if(drains_, [&](drain& each) {
    each.origins.erase(&from);
    if (each.origins.empty()) receipt::complete(*each.receipt);
    return each.origins.empty();
  });
}

// Parts and their locks.

const exposure* rma_target::part_for(std::uint64_t key) {
  if (!new_parts_.empty()) [[unlikely]]
    file_new_parts();
  const auto found = parts_.find(key);
  return found != parts_.end() ? found->second : nullptr;
}

void rma_target::file_new_parts() {
  std::erase_if(new_parts_, [&](const exposure* part) {
    const std::uint64_t key = part->key;
    return key != 0 && parts_.emplace(key, part).second;
  });
}

void rma_target::handle(const conceal_part& message) {
  file_new_parts();
  std::erase(new_parts_, message.part);
  parts_.erase(message.part->key);
  locks_.dismiss(*message.part);
  note_locks();
}

void rma_target::handle(const drain_part& message) {
  drain wait{message.receipt, {}};
  origins_.for_each([&](const origin& each) {
    if (each.part == message.part) wait.origins.insert(&each);
  });
  if (wait.origins.empty()) return receipt::complete(*message.receipt);
  drains_.push_back(std::move(wait));
}

void rma_target::receive(const failures_changed& message) {
  if (message.confirmed == nullptr) return;
  file_new_parts();
  for (const auto& [key, part] : parts_) {
    if (const std::optional<int> rank = part->members.rank_of(message.confirmed->peer))
      locks_.on_failure(*part, *rank);
  }
  note_locks();
}

void rma_target::on_alarm() {
  locks_.let_sharers_pass();
  note_locks();
}

void rma_target::note_locks() {
  lock_waiters_.set(locks_.waiting());
  set_alarm(locks_.next_deadline());
}

} // namespace herald::actors
