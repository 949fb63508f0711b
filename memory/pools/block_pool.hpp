#pragma once

#include <array>
#include <cstddef>
#include <new>

#include "memory/cpu/processor.hpp"

namespace herald::memory {

/// Recycles heap blocks for one owner, so that steady traffic never calls the allocator, which
/// would keep returning pages and faulting them in again. The spares are bounded, so memory goes
/// back after a flood.
class block_pool {
public:
  block_pool() = default;
  block_pool(const block_pool&) = delete;
  block_pool& operator=(const block_pool&) = delete;
  ~block_pool() { drop_spares(); }

  /// The memory that a block of `bytes` takes from the system, with the allocator's header.
  static constexpr std::size_t footprint(std::size_t bytes) {
    return rounded(bytes) + 2 * sizeof(void*);
  }

  void* take(std::size_t bytes) {
    const std::size_t index = size_class_of(bytes);
    if (index >= free_lists_.size() || free_lists_[index].top == nullptr) return take_new(bytes);
    spare_bytes_[is_small(bytes) ? 0 : 1] -= rounded(bytes);
    return free_lists_[index].pop();
  }

  /// Takes back a block. `bytes` is the size that it was taken with.
  void give(void* block, std::size_t bytes) {
    const std::size_t index = size_class_of(bytes);
    std::size_t& kept = spare_bytes_[is_small(bytes) ? 0 : 1];
    if (index >= free_lists_.size() || kept >= max_spare_bytes) return ::operator delete(block);
    kept += rounded(bytes);
    free_lists_[index].push(block);
  }

  std::size_t spare_bytes() const { return spare_bytes_[0] + spare_bytes_[1]; }

private:
  /// Small blocks come in 64 sizes, and large ones in 128 more.
  static constexpr std::size_t small_step_bytes = 64;
  static constexpr std::size_t small_sizes = 64;
  static constexpr std::size_t large_step_bytes = 1024;
  static constexpr std::size_t large_sizes = 128;

  /// For the small blocks, and again for the large ones.
  static constexpr std::size_t max_spare_bytes = 2 << 20;

  struct spare {
    spare* below;
  };

  struct free_list {
    spare* top = nullptr;

    void push(void* block) { top = new (block) spare{top}; }
    void* pop() {
      spare* block = top;
      top = block->below;

      return block;
    }
  };

  static constexpr bool is_small(std::size_t bytes) {
    return bytes <= small_sizes * small_step_bytes;
  }

  static constexpr std::size_t rounded(std::size_t bytes) {
    return is_small(bytes) ? round_up(bytes, small_step_bytes) : round_up(bytes, large_step_bytes);
  }

  static constexpr std::size_t size_class_of(std::size_t bytes) {
    return is_small(bytes) ? (bytes - 1) / small_step_bytes
                           : small_sizes + (bytes - 1) / large_step_bytes;
  }

  [[gnu::noinline]] void* take_new(std::size_t bytes) {
    // Spares of sizes that are no longer wanted must not keep out those that are.
    if (spare_bytes_[is_small(bytes) ? 0 : 1] >= max_spare_bytes) drop_spares();
    return ::operator new(rounded(bytes));
  }

  void drop_spares() {
    for (free_list& each : free_lists_) {
      while (each.top != nullptr) ::operator delete(each.pop());
    }
    spare_bytes_ = {};
  }

  std::array<free_list, small_sizes + large_sizes> free_lists_;
  std::array<std::size_t, 2> spare_bytes_{};
};

} // namespace herald::memory
