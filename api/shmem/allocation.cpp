// The symmetric heap's routines. Each PE keeps its own list of blocks, and all lists are alike.

#include "api/shmem/teams.hpp"

namespace herald::shmem {
namespace {

/// A smaller block keeps its pages, since the next one would only fault them in again.
constexpr std::size_t least_returned_bytes = 32 << 20;

/// The barrier that the specification asks for. It also finds PEs whose arguments differ, after
/// which their heaps would.
void meet(caller it, std::size_t bytes, std::size_t other, const char* other_name) {
  quiet(it);
  const auto [sizes, others] = team_of(SHMEM_TEAM_WORLD).bounds_of<2>(it, {bytes, other});
  if (sizes.first != sizes.second)
    fail("the PEs have passed different sizes, from {} to {}", sizes.first, sizes.second);
  if (others.first != others.second) fail("the PEs have passed different {}", other_name);
}

std::byte* address_at(std::size_t offset, std::size_t bytes) {
  std::byte* const heap = this_pe().memory.heap().data();
  const std::size_t lead = offset % memory::page_bytes();
  ::madvise(heap + offset - lead, lead + bytes, MADV_DODUMP);
  return heap + offset;
}

std::byte* take_block(std::size_t bytes, std::size_t alignment) {
  symmetric_memory& memory = this_pe().memory;
  if (alignment > memory.heap_alignment()) return nullptr;
  const std::scoped_lock lock(memory.blocks_mutex);
  const std::optional<std::size_t> offset = memory.blocks.take(bytes, alignment);
  return offset ? address_at(*offset, bytes) : nullptr;
}

heap_blocks::block block_at(const void* start) {
  const symmetric_memory& memory = this_pe().memory;
  const std::size_t offset = reinterpret_cast<std::uintptr_t>(start) -
                             reinterpret_cast<std::uintptr_t>(memory.heap().data());
  const std::optional<heap_blocks::block> found = memory.blocks.at(offset);
  if (!found || found->offset != offset)
    fail("ptr ({}) is not the start of a block in the symmetric heap, or has been freed", start);
  return *found;
}

void free_block(const heap_blocks::block& freed) {
  symmetric_memory& memory = this_pe().memory;
  if (freed.bytes >= least_returned_bytes && memory.can_discard_pages())
    memory.clear(memory.heap().subspan(freed.offset, freed.bytes));
  const std::scoped_lock lock(memory.blocks_mutex);
  memory.blocks.give_back(freed.offset);
}

void* resize_block(const heap_blocks::block& old, std::size_t bytes) {
  symmetric_memory& memory = this_pe().memory;
  if (const std::scoped_lock lock(memory.blocks_mutex); memory.blocks.resize(old.offset, bytes))
    return address_at(old.offset, bytes);
  std::byte* const moved = take_block(bytes, 1);
  if (moved == nullptr) return nullptr;
  std::memcpy(moved, &memory.heap()[old.offset], old.bytes);
  free_block(old);
  return moved;
}

} // namespace

extern "C" {

void* herald_shmem_allocate(size_t alignment, size_t size, caller it) {
  return boundary(it, [&]() -> void* {
    this_pe();
    if (size == 0) return nullptr;
    void* const block = std::has_single_bit(alignment) ? take_block(size, alignment) : nullptr;
    meet(it, size, alignment, "alignments");
    return block;
  });
}

void* herald_shmem_allocate_zeroed(size_t count, size_t size, caller it) {
  return boundary(it, [&]() -> void* {
    symmetric_memory& memory = this_pe().memory;
    std::size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes)) bytes = SIZE_MAX;
    if (bytes == 0) return nullptr;
    std::byte* const block = take_block(bytes, 1);
    if (block != nullptr) memory.clear({block, bytes});
    meet(it, bytes, 1, "alignments");
    return block;
  });
}

void* herald_shmem_reallocate(void* block, size_t size, caller it) {
  if (block == nullptr) return herald_shmem_allocate(1, size, it);
  if (size == 0) {
    herald_shmem_free(block, it);
    return nullptr;
  }
  return boundary(it, [&] {
    const heap_blocks::block old = block_at(block);
    meet(it, size, old.offset, "blocks");
    void* const resized = resize_block(old, size);
    team_of(SHMEM_TEAM_WORLD).sync(it);
    return resized;
  });
}

void herald_shmem_free(void* block, caller it) {
  if (block == nullptr) return;
  boundary(it, [&] {
    const heap_blocks::block freed = block_at(block);
    meet(it, 0, freed.offset, "blocks");
    free_block(freed);
  });
}
}

} // namespace herald::shmem
