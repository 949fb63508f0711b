#include "transport/verbs/rail.hpp"

#include <algorithm>
#include <bit>

#include <fmt/core.h>

#include "transport/verbs/datagram_queue_pair.hpp"

namespace herald::transport::verbs {
namespace {

/// Not every device says when a failed queue pair has let go of its last buffer. By the time that
/// this many have followed it, it has.
constexpr std::size_t max_retired = 8;

unsigned receives_for(const buffer_plan& plan, const port_limits& limits) {
  return std::min({plan.receives(), limits.shared_receives, limits.completion_entries / 2});
}

} // namespace

rail::rail(memory_domain& owner, unsigned index, std::size_t allowance_bytes, pair_budget budget)
    : owner_(owner),
      index_(index),
      port_(owner.port_of(index)),
      domain_(owner.domain_of(index)),
      allowance_bytes_(allowance_bytes),
      budget_(budget),
      slab_(domain_, allowance_bytes),
      receives_(domain_, slab_, receives_for(slab_.plan(), port_.limits)),
      queues_(port_, receives_.depth()),
      send_buffers_(slab_.carve(slab_.plan().sends())),
      copy_buffers_(slab_.carve(slab_.plan().copies())) {
  make_nonblocking(port_.context->async_fd);
  wake_for_all(false);
}

void rail::open(counters& meters) {
  meters_ = &meters;
  meters.buffer_bytes.add(slab_.plan().total_bytes());
  meters.owner.watch(queues_.fd());
  meters.owner.watch(port_.context->async_fd);
}

port_address rail::address() const {
  port_address made = address_of(port_);
  made.buffer_bytes = static_cast<std::uint16_t>(slab_.plan().bytes_each);
  made.is_up = is_up() ? 1 : 0;
  made.window = static_cast<std::uint8_t>(std::clamp(receives_.depth() / 4, 2U, 128U));
  return made;
}

// Queue pairs.

/// A guess from mlx5, whose send queue has slots of whole 64-byte blocks for the largest request.
std::size_t rail::pinned_by(unsigned depth) const {
  return std::bit_ceil(std::size_t{depth} * (port_.limits.inline_bytes + 64));
}

rail::pair_resources rail::make_pair(queue_pair& user, unsigned depth, pair_role role) {
  if (!is_up()) throw std::runtime_error(fmt::format("port {} is down", port_.name()));
  const bool receives = role != pair_role::copies;
  if (receives ? role == pair_role::frames && !has_room_for_frames() : !has_room_for_copies()) {
    throw std::runtime_error(fmt::format("{} has no room within this rank's {} queue pairs",
                                         port_.name(), budget_.in_all));
  }
  const completion_queues::reservation reserved = queues_.reserve(depth);
  ibv_qp_init_attr wish{};
  wish.send_cq = reserved.get();
  wish.recv_cq = queues_.for_receives();
  wish.srq = receives ? receives_.get() : nullptr;
  // Some devices refuse an empty receive queue, even where nothing is ever to be received.
  wish.cap = {.max_send_wr = depth,
              .max_recv_wr = receives ? 0U : 1U,
              .max_send_sge = 1,
              .max_recv_sge = receives ? 0U : 1U,
              .max_inline_data = port_.limits.inline_bytes};
  wish.qp_type = role == pair_role::datagrams ? IBV_QPT_UD : IBV_QPT_RC;
  ibv_qp* made = ibv().create_qp(domain_, &wish);
  if (made == nullptr) completion_queues::cancel(reserved);
  pair_resources result{own(made, "making a queue pair"), reserved, role};
  // Recalling takes a while, so it begins before the last of them has been lent.
  if (!receives && pairs_in(role) - recalled_for_copies_ >= budget_.for_copies / 2)
    recall_idlest(role, {});
  users_.emplace(made->qp_num, &user);
  queue_bytes_ += pinned_by(depth);
  ++pairs_.at(static_cast<std::size_t>(role));
  meters_->queue_pairs.add();
  return result;
}

void rail::recall_idlest(pair_role role, clock::duration at_least) {
  const clock::time_point now = clock::now();
  queue_pair* idlest = nullptr;
  for (const auto& [number, each] : users_) {
    if (each->role() != role || !each->may_be_recalled || each->is_recalled()) continue;
    if (each->last_use(now) <= (idlest != nullptr ? idlest->last_use(now) : now - at_least))
      idlest = each;
  }
  if (idlest == nullptr) return;
  idlest->recall();
  if (role == pair_role::copies) ++recalled_for_copies_;
}

std::shared_ptr<datagram_queue_pair> rail::datagrams() {
  std::shared_ptr<datagram_queue_pair> current = datagrams_.lock();
  if (!is_up() || !current || current->has_failed())
    datagrams_ = current = std::make_shared<datagram_queue_pair>(*this);
  return current;
}

void rail::give_back(pair_resources ended) {
  const bool was_recalled = users_.extract(ended.handle->qp_num).mapped()->is_recalled();
  --pairs_.at(static_cast<std::size_t>(ended.role));
  queue_bytes_ -= pinned_by(ended.reserved.entries);
  meters_->queue_pairs.subtract();
  if (ended.role == pair_role::copies) {
    if (was_recalled) --recalled_for_copies_;
    return completion_queues::cancel(ended.reserved);
  }
  retired_.push_back({std::move(ended), horizon_of_arrivals()});
}

void rail::destroy_retired() {
  for (; retired_.size() > max_retired && horizon() >= retired_[max_retired].retired_at;
       retired_.pop_front())
    completion_queues::cancel(retired_.front().resources.reserved);
}

// Completions.

std::size_t rail::poll() {
  const std::uint64_t received_before = received_;
  const std::size_t taken = queues_.poll([&](const ibv_wc& done) { return take(done); });
  if (queues_.has_failed() && !is_broken_) [[unlikely]]
    fail_all(fmt::format("a completion queue of {} has failed", port_.name()));
  if (retired_.size() > max_retired) [[unlikely]]
    destroy_retired();
  // A host that has refused a frame polls again when it is ready.
  if (drain_until_ && !queues_.is_stalled()) [[unlikely]] {
    const bool has_taken_sends = taken != received_ - received_before;
    if (has_taken_sends || horizon() < *drain_until_) {
      meters_->owner.request_poll();
    } else {
      drain_until_.reset();
    }
  }
  return taken;
}

bool rail::take(const ibv_wc& done) {
  const auto found = users_.find(done.qp_num);
  queue_pair* user = found != users_.end() ? found->second : nullptr;
  const bool succeeded = done.status == IBV_WC_SUCCESS;
  if (!receive_queue::made(done)) {
    meters_->send_completions.add();
    if (user != nullptr) user->on_completion(done);
  } else {
    if (user != nullptr && !succeeded) user->fail(done);
    if (user != nullptr && succeeded && !user->receive(done, receives_.contents_of(done)))
      return false;
    ++received_;
    meters_->receive_completions.add();
    if (receives_.recycle(done)) refill();
  }
  if (!succeeded) meters_->failed_completions.add();
  return true;
}

void rail::refill() {
  meters_->refills.add();
  if (!receives_.refill(std::exchange(level_has_rung_, false)))
    fail_all(fmt::format("the shared receive queue of {} has failed", port_.name()));
}

// Events.

bool rail::on_readable(int fd) {
  if (fd == queues_.fd()) {
    queues_.take_events();
  } else if (fd == port_.context->async_fd) {
    take_device_events();
  } else {
    return false;
  }
  drain_until_ = horizon_of_arrivals();
  meters_->owner.request_poll();
  return true;
}

void rail::take_device_events() {
  for (ibv_async_event event{}; ibv().get_async_event(port_.context.get(), &event) == 0;) {
    on_event(event);
    ibv().ack_async_event(&event); // An event's object cannot be destroyed until this call.
  }
}

void rail::on_event(const ibv_async_event& event) {
  const auto in_words = [&] {
    return fmt::format("{} reports: {}", port_.name(), ibv().event_type_str(event.event_type));
  };
  switch (event.event_type) {
    case IBV_EVENT_SRQ_LIMIT_REACHED: level_has_rung_ = true; break;
    case IBV_EVENT_PORT_ACTIVE:
    case IBV_EVENT_PORT_ERR: // Queue pairs outlast that, and the port often returns.
      if (event.element.port_num == port_.number && !is_broken_)
        owner_.set_up(index_, event.event_type == IBV_EVENT_PORT_ACTIVE);
      break;
    case IBV_EVENT_CQ_ERR:
    case IBV_EVENT_SRQ_ERR:
    case IBV_EVENT_DEVICE_FATAL: fail_all(in_words()); break;
    case IBV_EVENT_QP_FATAL:
    case IBV_EVENT_QP_REQ_ERR:
    case IBV_EVENT_QP_ACCESS_ERR:
      if (const auto found = users_.find(event.element.qp->qp_num); found != users_.end())
        found->second->fail(in_words());
      break;
    default: break;
  }
}

void rail::fail_all(const std::string& cause) {
  is_broken_ = true;
  owner_.set_up(index_, false);
  for (const auto& [number, user] : users_) user->fail(cause);
}

void rail::attend_to(peer_id peer) {
  to_attend_to_.push_back(peer);
  meters_->owner.request_poll();
}

} // namespace herald::transport::verbs
