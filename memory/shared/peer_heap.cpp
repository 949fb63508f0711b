#include "memory/shared/peer_heap.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "memory/cpu/processor.hpp"

namespace herald::memory {
namespace {

/// With less address space to spare than this, reaching a far offset would take too many steps.
constexpr std::size_t least_stride_bytes = 16 << 20;

/// Maps `bytes` of the file behind a shared mapping again, from that mapping's start.
mapping map_again(const mapping& source, std::size_t bytes) {
  return {::mremap(source.data(), 0, bytes, MREMAP_MAYMOVE), bytes};
}

/// Unmaps all but the last page.
mapping last_page_of(mapping whole) {
  const std::size_t lead = whole.size() - page_bytes();
  if (::munmap(whole.data(), lead) != 0) return {};
  mapping last(whole.data() + lead, page_bytes());
  whole.release();
  return last;
}

} // namespace

std::optional<peer_heap> peer_heap::of(const descriptor& file) {
  const int seals = ::fcntl(file.get(), F_GET_SEALS);
  struct stat status{};
  if (seals < 0 || (seals & F_SEAL_SHRINK) == 0 || ::fstat(file.get(), &status) != 0)
    return std::nullopt;
  mapping first_page(file, 0, page_bytes(), PROT_NONE);
  if (!first_page) return std::nullopt;
  ::munlock(first_page.data(), page_bytes()); // After `mlockall`, its copies would be locked too.
  return peer_heap(std::move(first_page), status.st_ino,
                   static_cast<std::uint64_t>(status.st_size));
}

// A new mapping starts at the offset of the one that it is made from. So this first maps everything
// up to `offset`, which takes address space but no memory, and keeps only the page there.
mapping peer_heap::map(std::uint64_t offset, std::size_t bytes, int protection) const {
  mapping reached;
  const mapping* source = &first_page_;
  for (std::uint64_t left = offset, stride = offset; left != 0;) {
    stride = std::min(stride, left);
    if (mapping wide = map_again(*source, stride + page_bytes())) {
      reached = last_page_of(std::move(wide));
      if (!reached) return {};
      source = &reached;
      left -= stride;
    } else {
      stride = round_up(stride / 2, page_bytes());
      if (stride < least_stride_bytes) return {};
    }
  }
  mapping pages = map_again(*source, bytes);
  return pages && ::mprotect(pages.data(), bytes, protection) == 0 ? std::move(pages) : mapping();
}

} // namespace herald::memory
