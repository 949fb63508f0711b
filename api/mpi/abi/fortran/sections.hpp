#pragma once

// The buffers of `mpi_f08`, which come with a descriptor, since they may be array sections with
// gaps.

#include "api/mpi/abi/fortran/arguments.hpp"

namespace herald::abi::fortran {

/// The standard's `CFI_cdesc_t`, which gfortran and flang lay out alike.
struct c_descriptor {
  struct dimension {
    std::ptrdiff_t lower_bound;
    std::ptrdiff_t extent;
    std::ptrdiff_t stride_bytes;
  };

  std::ptrdiff_t extent(int axis) const { return dimensions[axis].extent; }
  std::ptrdiff_t stride_bytes(int axis) const { return dimensions[axis].stride_bytes; }

  void* first;
  std::size_t element_bytes;
  int version;
  unsigned char rank;
  dimension dimensions[15]; ///< Only `rank` of them are there.
};

/// What gfortran 8 and later pass to a procedure that is not `bind(c)`.
struct gfortran_descriptor {
  struct dimension {
    std::ptrdiff_t stride; ///< In units of `span`.
    std::ptrdiff_t lower_bound;
    std::ptrdiff_t upper_bound;
  };

  std::ptrdiff_t extent(int axis) const {
    return dimensions[axis].upper_bound - dimensions[axis].lower_bound + 1;
  }
  std::ptrdiff_t stride_bytes(int axis) const { return dimensions[axis].stride * span; }

  void* first;
  std::ptrdiff_t offset;
  std::size_t element_bytes;
  int version;
  unsigned char rank;
  std::ptrdiff_t span;
  dimension dimensions[15]; ///< Only `rank` of them are there.
};

#ifdef HERALD_FORTRAN_IS_FLANG
using descriptor = c_descriptor;
#else
using descriptor = gfortran_descriptor;
#endif

/// An empty array has none, and nor has one of assumed size, whose last extent is negative. One
/// that is not allocated, which programs pass where a call ignores it, has no valid bounds.
template <class Descriptor>
bool has_gaps(const Descriptor& array) {
  auto unbroken_bytes = static_cast<std::ptrdiff_t>(array.element_bytes);
  bool found = false;
  for (int axis = 0; array.first != nullptr && axis < array.rank; ++axis) {
    const std::ptrdiff_t extent = array.extent(axis);
    if (extent <= 0 || unbroken_bytes == 0) return false;
    found |= extent > 1 && array.stride_bytes(axis) != unbroken_bytes;
    unbroken_bytes *= extent;
  }
  return found;
}

[[gnu::cold]] Error refuse_gaps(const char* call, const char* name);

/// A buffer, count and datatype that describe the same data with no copy.
class typed_buffer {
public:
  template <class Descriptor>
  typed_buffer(const Descriptor& array, MPI_Count given_count, Datatype given_type);
  typed_buffer(const typed_buffer&) = delete;
  typed_buffer& operator=(const typed_buffer&) = delete;

  ~typed_buffer() {
    if (made_ != MPI_DATATYPE_NULL) [[unlikely]]
      free_section_type(made_);
  }

  operator Buffer*() const { return address_; }

  MPI_Count count;
  Datatype type;

private:
  Buffer* address_;
  MPI_Datatype made_ = MPI_DATATYPE_NULL;
};

/// A buffer with no gaps, which is a copy if the program's has any.
class staged_buffer {
public:
  template <class Descriptor>
  staged_buffer(const Descriptor& array, flow way);
  staged_buffer(const staged_buffer&) = delete;
  staged_buffer& operator=(const staged_buffer&) = delete;
  ~staged_buffer();

  /// Leaves the copy to the request that a call has given, if it has succeeded.
  void attach_to(Request request, Error code);

  operator Buffer*() const { return address_; }

private:
  Buffer* address_;
  std::shared_ptr<mpi::section_copy> copy_;
};

} // namespace herald::abi::fortran
