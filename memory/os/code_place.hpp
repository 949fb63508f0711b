#pragma once

#include <compare>
#include <cstdint>
#include <string>

namespace herald::memory {

/// An instruction, named so that another process can look it up, even after this one has ended.
struct code_place {
  /// Of an address in this process. Its file is empty if the loader knows none.
  static code_place of(std::uintptr_t address);

  /// True for Herald's own libraries, and those that give MPI its names.
  bool is_in_herald() const;

  friend auto operator<=>(const code_place&, const code_place&) = default;

  std::string file;
  std::uint64_t offset = 0; ///< Its address as the file was linked.
};

} // namespace herald::memory
