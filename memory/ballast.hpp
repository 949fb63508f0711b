#pragma once

#include <sys/mman.h>

#include <atomic>

namespace herald::memory {

/// Memory that is never touched, and is given back when no other is left. Saying so takes some too.
class ballast {
public:
  ballast() = default;
  ballast(const ballast&) = delete;
  ballast& operator=(const ballast&) = delete;
  ~ballast() { drop(); }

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
