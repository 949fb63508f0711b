#include "memory/buffer.hpp"

#include <algorithm>
#include <array>

namespace herald::memory {

void copy(const buffer& target, const buffer& source) {
  const buffer to = target.simplified();
  const buffer from = source.simplified();
  const std::size_t bytes = std::min(to.size, from.size);
  if (from.contiguous()) return to.write(0, from.base, bytes);
  if (to.contiguous()) return from.read(0, to.base, bytes);
  std::array<std::byte, 4096> staging;
  for (std::size_t offset = 0; offset < bytes; offset += staging.size()) {
    const std::size_t part = std::min(staging.size(), bytes - offset);
    from.read(offset, staging.data(), part);
    to.write(offset, staging.data(), part);
  }
}

} // namespace herald::memory
