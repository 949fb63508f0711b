#pragma once

#include <span>
#include <vector>

#include "memory/os/descriptor.hpp"

namespace herald::memory {

/// Where the running executable has its global and static variables. Those of its shared libraries
/// are no part of it.
struct program_data {
  /// Whole pages.
  struct segment {
    std::span<std::byte> pages;
    std::size_t initialised_bytes; ///< These first pages come from the executable's file.
  };

  static program_data find();

  /// Moves the writable segments into a shared file, where they then lie one after another from
  /// `offset` on. They keep their addresses and their content, and a forked child gets a copy.
  /// Pages that hold only zeros take no memory. It cannot be undone, and `file` must last for good.
  ///
  /// With `has_other_threads`, a thread that writes to a variable meanwhile waits until its segment
  /// has moved. Throws `std::system_error`.
  void share(const descriptor& file, std::uint64_t offset, bool has_other_threads) const;

  std::uintptr_t load_bias = 0; ///< What an address has gained since the program was linked.
  std::vector<segment> writable;
  std::vector<std::span<const std::byte>> constant;
};

} // namespace herald::memory
