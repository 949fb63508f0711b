#include "api/cpp/recycler.hpp"

#include <herald/detail/state.hpp>

namespace herald::detail {

void* recycler::take_first(std::size_t bytes) {
#if !defined(__SANITIZE_ADDRESS__) // A pool would hide the use of a freed block.
  thread_local const struct owner {
    owner() { pool_ = new memory::block_pool; }
    owner(const owner&) = delete;
    owner& operator=(const owner&) = delete;
    ~owner() { delete std::exchange(pool_, nullptr); }
  } for_this_thread;
#endif
  return memory::block_pool().take(bytes);
}

void* recycled::operator new(std::size_t bytes) {
  return recycler::take(bytes);
}

void recycled::operator delete(void* block, std::size_t bytes) noexcept {
  recycler::give(block, bytes);
}

} // namespace herald::detail
