#pragma once

#include <sys/mman.h>

#include <atomic>

namespace herald::memory {

/// Spare memory, freed when an allocation fails so that the error can still be reported. It is
/// never touched, so it takes only address space.
class spare_memory {
public:
  spare_memory() = default;
  spare_memory(const spare_memory&) = delete;
  spare_memory& operator=(const spare_memory&) = delete;
  ~spare_memory() { drop(); }

  /// Any thread may call this.
  void drop() noexcept {
    if (void* block = block_.exchange(MAP_FAILED); block != MAP_FAILED) ::munmap(block, bytes);
  }

private:
  /// A thread for which `malloc` could make no arena takes a whole page for each small block.
  static constexpr std::size_t bytes = 2 << 20;

  std::atomic<void*> block_{
      ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)};
};

} // namespace herald::memory
