#include <herald/detail/recycled.hpp>

#include "memory/pools/recycler.hpp"

namespace herald::detail {

void* recycled::operator new(std::size_t bytes) {
  return memory::recycler::take(bytes);
}

void recycled::operator delete(void* block, std::size_t bytes) noexcept {
  memory::recycler::give(block, bytes);
}

} // namespace herald::detail
