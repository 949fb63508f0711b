#pragma once

#include <sys/sysinfo.h>

#include <algorithm>
#include <array>
#include <span>

#include "memory/os/mapping.hpp"

namespace herald::memory {

/// Gives `visit` the offset of each of these pages that may have been written, until it returns
/// false. Then so does this. The pages must not be a private mapping of a file.
template <class Visitor>
bool for_each_touched_page(std::span<std::byte> pages, Visitor visit) {
  // A page that is not in memory was never touched, unless it may lie in swap.
  const auto is_swap_in_use = [] {
    struct sysinfo host{};
    return ::sysinfo(&host) != 0 || host.freeswap != host.totalswap;
  };
  const std::size_t page = page_bytes();
  std::array<unsigned char, 1024> is_resident{};
  for (std::size_t start = 0; start < pages.size(); start += is_resident.size() * page) {
    const std::size_t bytes = std::min(pages.size() - start, is_resident.size() * page);
    if (::mincore(&pages[start], bytes, is_resident.data()) != 0 || is_swap_in_use())
      is_resident.fill(1);
    for (std::size_t index = 0; index < bytes / page; ++index) {
      if ((is_resident[index] & 1) != 0 && !visit(start + index * page)) return false;
    }
  }
  return true;
}

} // namespace herald::memory
