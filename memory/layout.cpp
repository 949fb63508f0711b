#include "memory/layout.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>

namespace herald::memory {
namespace {

template <class A, class B>
std::ptrdiff_t product(A a, B b) {
  std::ptrdiff_t result = 0;
  if (__builtin_mul_overflow(a, b, &result)) throw std::overflow_error("layout too large");
  return result;
}

std::ptrdiff_t sum(std::ptrdiff_t a, std::ptrdiff_t b) {
  std::ptrdiff_t result = 0;
  if (__builtin_add_overflow(a, b, &result)) throw std::overflow_error("layout too large");
  return result;
}

struct gather {
  using address = const std::byte*;
  std::byte* packed;

  void operator()(address scattered, std::size_t bytes) {
    std::memcpy(packed, scattered, bytes);
    packed += bytes;
  }
};

struct scatter {
  using address = std::byte*;
  const std::byte* packed;

  void operator()(address scattered, std::size_t bytes) {
    std::memcpy(scattered, packed, bytes);
    packed += bytes;
  }
};

} // namespace

/// Visits a range of a layout's packed bytes in order, and hands each stretch to the mover.
template <class Mover>
class layout::walker {
public:
  using address = typename Mover::address;

  explicit walker(Mover mover) : mover_(mover) {}

  /// Moves a range of an array of blocks. Only its first and last block can be partial.
  void blocks(address first, std::ptrdiff_t stride, std::size_t block_bytes, const layout* shape,
              std::size_t skip, std::size_t bytes) {
    if (bytes == 0) return;
    address at = first + static_cast<std::ptrdiff_t>(skip / block_bytes) * stride;
    if (const std::size_t into = skip % block_bytes; into != 0) {
      const std::size_t part = std::min(bytes, block_bytes - into);
      block(at, shape, into, part);
      at += stride;
      bytes -= part;
    }
    const std::size_t whole = bytes / block_bytes;
    if (shape == nullptr) {
      plain_blocks(at, stride, block_bytes, whole);
    } else {
      for (std::size_t i = 0; i < whole; ++i) block(nth(at, stride, i), shape, 0, block_bytes);
    }
    if (const std::size_t tail = bytes % block_bytes; tail != 0) {
      block(nth(at, stride, whole), shape, 0, tail);
    }
  }

private:
  static address nth(address first, std::ptrdiff_t stride, std::size_t index) {
    return first + static_cast<std::ptrdiff_t>(index) * stride;
  }

  void block(address at, const layout* shape, std::size_t skip, std::size_t bytes) {
    if (shape == nullptr) return mover_(at + skip, bytes);
    for (const run& each : shape->runs_) {
      const std::size_t run_bytes = each.count * each.block_bytes;
      if (skip >= run_bytes) {
        skip -= run_bytes;
        continue;
      }
      const std::size_t part = std::min(bytes, run_bytes - skip);
      blocks(at + each.offset, each.stride, each.block_bytes, each.block.get(), skip, part);
      bytes -= part;
      if (bytes == 0) return;
      skip = 0;
    }
  }

  /// With the size a constant, each copy compiles to one load and one store.
  void plain_blocks(address at, std::ptrdiff_t stride, std::size_t bytes, std::size_t count) {
    const auto loop = [&](auto size) {
      Mover mover = mover_; // A local copy stays in a register across the stores.
      for (std::size_t i = 0; i < count; ++i) mover(nth(at, stride, i), size);
      mover_ = mover;
    };
    switch (bytes) {
      case 4: return loop(std::integral_constant<std::size_t, 4>{});
      case 8: return loop(std::integral_constant<std::size_t, 8>{});
      case 16: return loop(std::integral_constant<std::size_t, 16>{});
      default: return loop(bytes);
    }
  }

  Mover mover_;
};

layout::span layout::span::repeated(std::size_t count, std::ptrdiff_t stride) const {
  const std::ptrdiff_t reach = product(count - 1, stride);
  const span result = reach < 0 ? span{sum(low, reach), high} : span{low, sum(high, reach)};
  sum(result.high, product(result.low, -1)); // The extent must fit as well.
  return result;
}

layout layout::record(const std::vector<piece>& pieces, std::ptrdiff_t extent) {
  layout result;
  for (const piece& each : pieces) {
    const auto end = each.offset + static_cast<std::ptrdiff_t>(each.bytes);
    if (!result.runs_.empty() && each.offset == result.true_bounds_.high) {
      result.runs_.back().block_bytes += each.bytes;
    } else {
      result.runs_.push_back({each.offset, 0, 1, each.bytes, nullptr});
    }
    result.size_ += each.bytes;
    result.true_bounds_ = {pieces.front().offset, end};
  }
  result.bounds_ = {0, extent};
  result.classify();
  return result;
}

layout layout::repeat(const layout& element, std::size_t count, std::ptrdiff_t stride) {
  layout result;
  if (count == 0 || element.size_ == 0) return result;
  if (count == 1) return element;
  result.size_ = static_cast<std::size_t>(product(element.size_, count));
  result.bounds_ = element.bounds_.repeated(count, stride);
  result.true_bounds_ = element.true_bounds_.repeated(count, stride);

  // Fold the new loop into the element's own where that describes the same bytes.
  const run& inner = element.runs_.front();
  const bool one_run = element.runs_.size() == 1;
  const bool one_block = one_run && inner.count == 1;
  if (one_block && !inner.block && stride == static_cast<std::ptrdiff_t>(inner.block_bytes)) {
    result.runs_ = {{inner.offset, 0, 1, result.size_, nullptr}};
  } else if (one_block) {
    result.runs_ = {{inner.offset, stride, count, inner.block_bytes, inner.block}};
  } else {
    result.runs_ = {{0, stride, count, element.size_, std::make_shared<layout>(element)}};
  }
  result.classify();
  return result;
}

void layout::classify() {
  const run& first = runs_.front();
  dense_ = runs_.size() == 1 && first.count == 1 && !first.block && first.offset == 0 &&
           extent() == static_cast<std::ptrdiff_t>(size_);
}

void layout::pack(const std::byte* base, std::size_t skip, std::byte* out,
                  std::size_t bytes) const {
  walker(gather{out}).blocks(base, extent(), size_, this, skip, bytes);
}

void layout::unpack(std::byte* base, std::size_t skip, const std::byte* in,
                    std::size_t bytes) const {
  walker(scatter{in}).blocks(base, extent(), size_, this, skip, bytes);
}

} // namespace herald::memory
