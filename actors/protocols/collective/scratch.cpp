#include "actors/protocols/collective/scratch.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <new>

#include "memory/cpu/processor.hpp"

namespace herald::actors {
namespace {

constexpr std::align_val_t scratch_alignment{memory::line_bytes};

/// A layout with more than this much of gaps only reserves its addresses. One that joins variables
/// on the stack and the heap spans terabytes.
constexpr std::size_t max_gap_bytes = 64 << 20;

} // namespace

void scratch_space::release::operator()(std::byte* start) const {
  if (mapped_bytes == 0) return ::operator delete(start, scratch_alignment);
  ::munmap(start, mapped_bytes);
}

void scratch_space::grow(std::size_t size, bool sparse) {
  if (used_ == blocks_.size()) blocks_.emplace_back();
  block& next = blocks_[used_];
  held_bytes_ -= std::exchange(next, {}).size;
  void* start = sparse ? ::mmap(nullptr, size, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)
                       : ::operator new(size, scratch_alignment);
  if (start == MAP_FAILED) throw std::bad_alloc();
  next = {{static_cast<std::byte*>(start), release{sparse ? size : 0}}, size};
  held_bytes_ += size;
}

memory::buffer scratch_space::shaped_like(const memory::buffer& model) {
  const memory::layout& shape = *model.shape;
  std::ptrdiff_t low = shape.true_lower_bound();
  std::ptrdiff_t high = low + shape.true_extent();
  // An operator may assign a record together with its padding.
  if (const std::ptrdiff_t end = shape.lower_bound() + shape.extent();
      shape.lower_bound() < high && end > low) {
    low = std::min(low, shape.lower_bound());
    high = std::max(high, end);
  }
  const auto last = static_cast<std::ptrdiff_t>(model.size / shape.size() - 1) * shape.extent();
  (last < 0 ? low : high) += last;
  low &= -static_cast<std::ptrdiff_t>(scratch_alignment); // The fields keep their alignment.
  const auto span = static_cast<std::size_t>(high - low);
  const auto start =
      reinterpret_cast<std::uintptr_t>(take(span, span > model.size + max_gap_bytes));
  return {reinterpret_cast<std::byte*>(start - static_cast<std::uintptr_t>(low)), model.size,
          &shape};
}

} // namespace herald::actors
