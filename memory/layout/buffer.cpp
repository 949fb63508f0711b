#include "memory/layout/buffer.hpp"

#include <algorithm>
#include <array>

namespace herald::memory {

void copy(const buffer& target, const buffer& source) {
  copy(target.simplified(), 0, source.simplified(), 0, std::min(target.size, source.size));
}

void copy(const buffer& target, std::size_t target_skip, const buffer& source,
          std::size_t source_skip, std::size_t bytes) {
  if (source.contiguous()) return target.write(target_skip, source.base + source_skip, bytes);
  if (target.contiguous()) return source.read(source_skip, target.base + target_skip, bytes);
  std::array<std::byte, 4096> staging;
  for (std::size_t done = 0; done < bytes; done += staging.size()) {
    const std::size_t part = std::min(staging.size(), bytes - done);
    source.read(source_skip + done, staging.data(), part);
    target.write(target_skip + done, staging.data(), part);
  }
}

} // namespace herald::memory
