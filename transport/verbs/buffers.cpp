#include "transport/verbs/buffers.hpp"

namespace herald::transport::verbs {

/// Many small buffers keep a link busier than a few large ones, so neither number goes far ahead.
bool buffer_plan::shrink() {
  constexpr unsigned fair_share = 8;
  constexpr unsigned least_share = 2;
  constexpr std::size_t least_bytes = 1 << 10;
  if (share <= fair_share && bytes_each > least_bytes) {
    bytes_each /= 2;
  } else if (share > least_share) {
    share /= 2;
  } else {
    return false;
  }
  return true;
}

slab::slab(ibv_pd* domain, std::size_t allowance_bytes) {
  while (plan_.total_bytes() > allowance_bytes && plan_.shrink()) {
  }
  for (;;) {
    pages_ = memory::mapping(plan_.total_bytes());
    memory::checked(pages_ ? 0 : -1, "mapping buffers");
    ::madvise(pages_.data(), pages_.size(), MADV_DONTFORK); // A fork would copy pinned pages.
    ibv_mr* made =
        ibv().reg_mr(domain, pages_.data(), pages_.size(), IBV_ACCESS_LOCAL_WRITE | relaxed_order);
    if (made == nullptr && plan_.shrink()) continue;
    region_ = own(made, "registering buffers, for which the memlock limit (ulimit -l) needs room");
    return;
  }
}

std::vector<std::byte*> slab::carve(unsigned count) {
  std::vector<std::byte*> buffers(count);
  for (std::byte*& each : buffers) each = pages_.data() + carved_++ * plan_.bytes_each;
  return buffers;
}

} // namespace herald::transport::verbs
