#pragma once

#include <list>
#include <memory_resource>
#include <unordered_map>

#include "memory/shared/shared_heap.hpp"

namespace herald::memory {

/// Gives out blocks of any size from a shared heap, as `malloc` would. Any thread may call it.
///
/// A process can have only so many mappings, so small blocks share spans, and are used again. A few
/// larger ones are kept too, since fresh pages cost far more than most uses of them.
class heap_allocator final : private std::pmr::memory_resource {
public:
  explicit heap_allocator(std::shared_ptr<shared_heap> heap);

  /// `alignment` is a power of two, and a block starts on a cache line in any case. Throws
  /// `std::bad_alloc`.
  void* take(std::size_t bytes, std::size_t alignment);

  /// Returns false if this is no block that is out.
  bool give_back(void* block);

private:
  struct pages {
    shared_heap::span span;
    std::size_t bytes;
  };

  void keep_as_spare(pages freed);
  pages pages_for(std::size_t bytes);

  void* do_allocate(std::size_t bytes, std::size_t alignment) override;
  void do_deallocate(void* block, std::size_t bytes, std::size_t alignment) override;
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  const std::shared_ptr<shared_heap> heap_;

  // The fork lock guards these, so that a forked child can go on allocating and freeing.
  std::unordered_map<void*, pages> spans_;
  std::list<pages> spares_; ///< The latest to be freed comes first.
  std::size_t spare_bytes_ = 0;
  std::unordered_map<void*, std::size_t> out_; ///< With the size in the pool, or 0 for a span.
  std::pmr::unsynchronized_pool_resource pool_;
};

} // namespace herald::memory
