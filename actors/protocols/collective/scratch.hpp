#pragma once

#include <memory>
#include <span>
#include <vector>

#include "memory/layout/buffer.hpp"

namespace herald::actors {

/// A schedule's working memory. What it hands out stays in place until `reuse`, after which the
/// same requests allocate nothing.
class scratch_space {
public:
  memory::buffer bytes(std::size_t size) { return {take(size, false), size}; }

  /// Room for as many elements as `model` has, in the same layout.
  memory::buffer like(const memory::buffer& model) {
    return model.contiguous() || model.size == 0 ? bytes(model.size) : shaped_like(model);
  }

  template <class T>
    requires std::is_trivially_destructible_v<T>
  std::span<T> array(int count) {
    const auto length = static_cast<std::size_t>(count);
    T* first = reinterpret_cast<T*>(take(length * sizeof(T), false));
    std::uninitialized_value_construct_n(first, length);
    return {first, length};
  }

  void reuse() { used_ = 0; }
  std::size_t held_bytes() const { return held_bytes_; }

  /// Frees it all if it has grown large.
  void trim() {
    if (held_bytes_ > max_kept_bytes) [[unlikely]]
      *this = {};
  }

private:
  /// Fresh pages cost more than the copy into them, so this much is kept.
  static constexpr std::size_t max_kept_bytes = 5 << 20;

  struct release {
    std::size_t mapped_bytes; ///< Zero for memory from the heap.
    void operator()(std::byte* start) const;
  };

  struct block {
    std::unique_ptr<std::byte, release> start;
    std::size_t size;
  };

  std::byte* take(std::size_t size, bool sparse) {
    if (used_ == blocks_.size() || blocks_[used_].size < size) [[unlikely]]
      grow(size, sparse);
    return blocks_[used_++].start.get();
  }

  [[gnu::noinline]] void grow(std::size_t size, bool sparse);
  memory::buffer shaped_like(const memory::buffer& model);

  std::vector<block> blocks_;
  std::size_t used_ = 0;
  std::size_t held_bytes_ = 0;
};

} // namespace herald::actors
