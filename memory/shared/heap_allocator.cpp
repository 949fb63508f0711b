#include "memory/shared/heap_allocator.hpp"

#include <algorithm>

#include "memory/cpu/processor.hpp"
#include "memory/machine/available_memory.hpp"

namespace herald::memory {
namespace {

constexpr std::pmr::pool_options small_blocks{.max_blocks_per_chunk = 256,
                                              .largest_required_pool_block = 64 << 10};

constexpr std::size_t most_spares = 16;
constexpr std::size_t most_spare_bytes = 16 << 20;

/// Programs ask for large blocks and use little of them, as `malloc` lets them. So a block gets its
/// pages as they are touched, unless that could raise SIGBUS.
shared_heap::backing backing_of_blocks() {
  static const bool may_wait = overcommits();
  return may_wait ? shared_heap::backing::later : shared_heap::backing::now;
}

} // namespace

heap_allocator::heap_allocator(std::shared_ptr<shared_heap> heap)
    : heap_(std::move(heap)), pool_(small_blocks, this) {}

void* heap_allocator::take(std::size_t bytes, std::size_t alignment) {
  const bool pooled = bytes <= small_blocks.largest_required_pool_block && alignment <= line_bytes;
  const std::size_t size = pooled ? round_up(std::max<std::size_t>(bytes, 1), line_bytes) : 0;
  const fork_lock lock(fork_lock::over::memory);
  void* block = pooled ? pool_.allocate(size, line_bytes) : allocate(bytes, alignment);
  out_.emplace(block, size);
  return block;
}

bool heap_allocator::give_back(void* block) {
  const fork_lock lock(fork_lock::over::memory);
  const auto entry = out_.extract(block);
  if (!entry) return false;
  if (entry.mapped() != 0) {
    pool_.deallocate(block, entry.mapped(), line_bytes);
  } else {
    keep_as_spare(std::move(spans_.extract(block).mapped()));
  }
  return true;
}

void heap_allocator::keep_as_spare(pages freed) {
  if (freed.bytes > most_spare_bytes / 2) return;
  spare_bytes_ += spares_.emplace_front(std::move(freed)).bytes;
  for (; spares_.size() > most_spares || spare_bytes_ > most_spare_bytes; spares_.pop_back())
    spare_bytes_ -= spares_.back().bytes;
}

heap_allocator::pages heap_allocator::pages_for(std::size_t bytes) {
  const auto fitting = std::ranges::find_if(
      spares_, [&](const pages& each) { return each.bytes >= bytes && each.bytes / 2 <= bytes; });
  if (fitting == spares_.end()) return {heap_->allocate(bytes, backing_of_blocks()), bytes};
  pages taken = std::move(*fitting);
  spares_.erase(fitting);
  spare_bytes_ -= taken.bytes;
  return taken;
}

void* heap_allocator::do_allocate(std::size_t bytes, std::size_t alignment) {
  const std::size_t slack = alignment > page_bytes() ? alignment : 0;
  if (bytes + slack < bytes) throw std::bad_alloc();
  pages made = pages_for(bytes + slack);
  void* block = align_up(made.span.data(), alignment);
  spans_.emplace(block, std::move(made));
  return block;
}

void heap_allocator::do_deallocate(void* block, std::size_t /*bytes*/, std::size_t /*alignment*/) {
  spans_.erase(block);
}

} // namespace herald::memory
