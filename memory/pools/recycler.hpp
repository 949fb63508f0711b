#pragma once

#include "memory/pools/block_pool.hpp"

namespace herald::memory {

/// This thread's spare blocks for operations, calls, callbacks and coroutines. Each message takes a
/// few, and the allocator, or a lock on a shared pool, would cost a fifth of its latency.
class recycler {
public:
  static void* take(std::size_t bytes) {
    if (pool_ == nullptr) [[unlikely]]
      return take_first(bytes);
    return pool_->take(bytes);
  }

  /// Any thread may give back any thread's block.
  static void give(void* block, std::size_t bytes) noexcept {
    if (pool_ == nullptr) [[unlikely]]
      return ::operator delete(block);
    pool_->give(block, bytes);
  }

private:
  [[gnu::noinline]] static void* take_first(std::size_t bytes);

  /// Null before the thread's first block, and again once it is exiting.
  [[gnu::tls_model("initial-exec")]] static inline thread_local constinit block_pool* pool_ =
      nullptr;
};

} // namespace herald::memory
