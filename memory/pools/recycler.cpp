#include "memory/pools/recycler.hpp"

#include <utility>

#include "memory/os/per_thread.hpp"

namespace herald::memory {

void* recycler::take_first(std::size_t bytes) {
#if !defined(__SANITIZE_ADDRESS__) // A pool would hide the use of a freed block.
  struct owner {
    owner() { pool_ = new block_pool; }
    owner(const owner&) = delete;
    owner& operator=(const owner&) = delete;
    ~owner() { delete std::exchange(pool_, nullptr); }
  };
  per_thread<owner>();
#endif
  return block_pool().take(bytes);
}

} // namespace herald::memory
