#pragma once

#include <array>
#include <cstddef>
#include <new>

#include "memory/processor.hpp"

namespace herald::memory {

/// Recycles small heap blocks for one owner, so that steady traffic never calls the allocator.
/// Each size keeps a bounded number of spare blocks: memory goes back after a flood.
class block_pool {
public:
  block_pool() = default;
  block_pool(const block_pool&) = delete;
  block_pool& operator=(const block_pool&) = delete;
  ~block_pool() {
    for (shelf& each : shelves_) {
      while (each.top != nullptr) ::operator delete(each.pop());
    }
  }

  /// The memory that a block of `bytes` takes from the system, with the allocator's header.
  static constexpr std::size_t footprint(std::size_t bytes) {
    return round_up(bytes, step_bytes) + 2 * sizeof(void*);
  }

  void* take(std::size_t bytes) {
    const std::size_t index = shelf_for(bytes);
    if (index < shelves_.size() && shelves_[index].top != nullptr) return shelves_[index].pop();
    return ::operator new(round_up(bytes, step_bytes));
  }

  /// Takes back a block. `bytes` is the size that it was taken with.
  void give(void* block, std::size_t bytes) {
    const std::size_t index = shelf_for(bytes);
    if (index < shelves_.size() && shelves_[index].count < max_spares) {
      shelves_[index].push(block);
    } else {
      ::operator delete(block);
    }
  }

private:
  static constexpr std::size_t step_bytes = 64;
  static constexpr std::size_t max_pooled_bytes = 2048;
  static constexpr std::size_t max_spares = 256;

  struct spare {
    spare* below;
  };

  struct shelf {
    spare* top = nullptr;
    std::size_t count = 0;

    void push(void* block) {
      top = new (block) spare{top};
      ++count;
    }
    void* pop() {
      spare* block = top;
      top = block->below;
      --count;
      return block;
    }
  };

  static constexpr std::size_t shelf_for(std::size_t bytes) { return (bytes - 1) / step_bytes; }

  std::array<shelf, max_pooled_bytes / step_bytes> shelves_;
};

} // namespace herald::memory
