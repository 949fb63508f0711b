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
  check(refill(), "filling a shared receive queue");
}

int receive_queue::refill() {
  ibv_recv_wr* refused = nullptr;
  spent_count_ = 0;
  return ibv_post_srq_recv(queue_.get(), std::exchange(spent_, nullptr), &refused);
}

bool receive_queue::watch_level() {
  ibv_srq_attr level{.max_wr = 0, .max_sge = 0, .srq_limit = depth() / 4};
  return ibv().modify_srq(queue_.get(), &level, IBV_SRQ_LIMIT) == 0;
}

} // namespace herald::transport::verbs
