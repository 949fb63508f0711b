#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>
#include <memory>

#include "memory/os/descriptor.hpp"

namespace herald::memory {

/// Owns mapped memory. It is empty if the system has refused it, and `errno` then says why.
class mapping {
public:
  mapping() = default;

  /// Of a file, shared with all who map it.
  mapping(const descriptor& file, std::uint64_t offset, std::size_t bytes, int protection)
      : mapping(
            ::mmap(nullptr, bytes, protection, MAP_SHARED, file.get(), static_cast<off_t>(offset)),
            bytes) {}

  /// Of zeros, for this process alone.
  explicit mapping(std::size_t bytes)
      : mapping(::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
                bytes) {}

  /// Takes what `mmap` or `mremap` has returned.
  mapping(void* start, std::size_t bytes)
      : start_(start != MAP_FAILED ? static_cast<std::byte*>(start) : nullptr, unmap{bytes}) {}

  /// For pages that `mremap` has moved elsewhere.
  void release() { static_cast<void>(start_.release()); }

  explicit operator bool() const { return start_ != nullptr; }
  std::byte* data() const { return start_.get(); }
  std::size_t size() const { return start_.get_deleter().bytes; }

private:
  struct unmap {
    std::size_t bytes;
    void operator()(std::byte* start) const { ::munmap(start, bytes); }
  };

  std::unique_ptr<std::byte, unmap> start_;
};

inline std::size_t page_bytes() {
  return static_cast<std::size_t>(::getpagesize());
}

} // namespace herald::memory
