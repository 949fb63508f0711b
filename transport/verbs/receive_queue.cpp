#include "transport/verbs/receive_queue.hpp"

namespace herald::transport::verbs {

receive_queue::receive_queue(ibv_pd* domain, slab& memory, unsigned depth) : slots_(depth) {
  ibv_srq_init_attr wish{nullptr, {.max_wr = depth, .max_sge = 1, .srq_limit = 0}};
  queue_ = own(ibv().create_srq(domain, &wish), "making a shared receive queue");
  const std::vector<std::byte*> buffers = memory.carve(depth);
  for (unsigned index = 0; index < depth; ++index) {
    slot& each = slots_[index];
    each.entry = {reinterpret_cast<std::uintptr_t>(buffers[index]),
                  static_cast<std::uint32_t>(memory.plan().bytes_each), memory.key()};
    each.request = {index | mark, std::exchange(spent_, &each.request), &each.entry, 1};
  }
  check(post_spent(true), "filling a shared receive queue");
}

bool receive_queue::refill(bool has_rung) {
  return post_spent(has_rung) == 0 && (!has_rung || is_level_watched_);
}

/// Returns an error's number, or 0. Some devices raise the event at once if they are asked for it
/// while the queue is low, and Broadcom's provider asks only at the next post. So one buffer goes
/// back after the request.
int receive_queue::post_spent(bool watches_level) {
  ibv_recv_wr* refused = nullptr;
  ibv_recv_wr* const last = std::exchange(spent_, nullptr);
  spent_count_ = 0;
  if (watches_level) {
    ibv_recv_wr* const rest = std::exchange(last->next, nullptr);
    if (const int error = rest != nullptr ? ibv_post_srq_recv(get(), rest, &refused) : 0)
      return error;
    ibv_srq_attr level{.max_wr = 0, .max_sge = 0, .srq_limit = depth() / 4};
    is_level_watched_ = ibv().modify_srq(get(), &level, IBV_SRQ_LIMIT) == 0;
  }
  return ibv_post_srq_recv(get(), last, &refused);
}

} // namespace herald::transport::verbs
