#pragma once

// Fortran's array sections, whose elements need not lie side by side. MPI treats one as if its
// elements had been copied into a contiguous buffer.

#include <array>
#include <cstddef>
#include <vector>

#include <mpi.h>

#include "memory/layout/layout.hpp"

namespace herald::mpi {

struct array_section {
  struct dimension {
    std::size_t elements;
    std::ptrdiff_t stride_bytes;
  };

  void* first;
  std::size_t element_bytes;
  std::size_t rank;
  std::array<dimension, 15> dimensions; ///< The first varies fastest. None is empty.
};

/// A committed type, one of which at `section.first` is the data that `count` of `type` would be in
/// the contiguous buffer. If some would lie outside that, the call that gets the type fails.
MPI_Datatype type_for_section(const array_section& section, MPI_Count count, MPI_Datatype type);

/// That contiguous buffer, for a call whose arguments cannot describe the gaps.
class section_copy {
public:
  section_copy(const array_section& section, bool is_written);
  section_copy(const section_copy&) = delete;
  section_copy& operator=(const section_copy&) = delete;
  ~section_copy() { write_back(); }

  void* data() { return data_.data(); }

  /// Reads the section again.
  void refresh();

  /// Writes only the bytes that have changed, since the program may be using the others.
  void write_back();

private:
  std::byte* first_;
  memory::layout shape_;
  std::vector<std::byte> data_;
  std::vector<std::byte> before_; ///< Empty if the call only reads.
};

} // namespace herald::mpi
