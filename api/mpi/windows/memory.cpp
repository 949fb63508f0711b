// Memory that suits windows, and large sends.

#include <bit>
#include <charconv>

#include "api/mpi/windows/window.hpp"
#include "memory/shared/heap_allocator.hpp"

namespace herald::mpi {
namespace {

/// It is never destroyed, since programs use their blocks after MPI_Finalize.
memory::heap_allocator& programs_heap() {
  static auto& heap = *new memory::heap_allocator(core().heap());
  return heap;
}

} // namespace

std::size_t windows::alignment_in(const info_object& hints) {
  constexpr const char* key = "mpi_minimum_memory_alignment";
  const std::string* text = hints.find(key);
  if (text == nullptr) return 1;
  std::size_t alignment = 0;
  const char* end = text->data() + text->size();
  if (std::from_chars(text->data(), end, alignment).ptr != end || !std::has_single_bit(alignment))
    fail(MPI_ERR_INFO_VALUE, "{} is '{}', but must be a power of two", key, *text);
  return alignment;
}

void Alloc_mem(MPI_Aint size, MPI_Info info, void* baseptr) {
  void*& result = required(static_cast<void**>(baseptr), "baseptr");
  if (size < 0) fail(MPI_ERR_ARG, "size is {}, but must not be negative", size);
  const std::size_t alignment = windows::alignment_in(hints_in(info));
  try {
    result = programs_heap().take(static_cast<std::size_t>(size), alignment);
  } catch (const std::bad_alloc&) {
    fail(MPI_ERR_NO_MEM, "size is {}, and there is not that much memory", size);
  }
}

void Free_mem(void* base) {
  if (base != nullptr && !programs_heap().give_back(base))
    fail(MPI_ERR_BASE, "base has been freed, or did not come from MPI_Alloc_mem");
}

} // namespace herald::mpi
