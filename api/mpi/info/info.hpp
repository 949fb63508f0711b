#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "api/mpi/common/failure.hpp"

namespace herald::mpi {

/// Pairs of key and value, in the order in which the keys were first set.
class info_object {
public:
  using entry = std::pair<std::string, std::string>;

  const std::vector<entry>& entries() const { return entries_; }

  /// Returns null if the key has no value.
  const std::string* find(std::string_view key) const;

  void set(std::string_view key, std::string_view value);

  /// Returns false if the key had no value.
  bool erase(std::string_view key);

private:
  std::vector<entry> entries_;
};

inline constexpr const char* memory_kinds_key = "mpi_memory_alloc_kinds";

// Any thread may call these, even outside MPI_Init and MPI_Finalize.

/// A copy of the hints that a call was given. `MPI_INFO_NULL` holds none.
info_object hints_in(MPI_Info info);

/// Makes a handle, which the program frees.
MPI_Info new_info(info_object content = {});

/// Fills `MPI_INFO_ENV`, if that is still to do, before the program can change its folder.
void open_info();

} // namespace herald::mpi
