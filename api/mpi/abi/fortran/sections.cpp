#include "api/mpi/abi/fortran/sections.hpp"

namespace herald::abi::fortran {
namespace {

mpi::array_section section_of(const descriptor& array) {
  mpi::array_section section{array.first, array.element_bytes, array.rank, {}};
  for (int axis = 0; axis < array.rank; ++axis) {
    section.dimensions.at(static_cast<std::size_t>(axis)) = {
        static_cast<std::size_t>(array.extent(axis)), array.stride_bytes(axis)};
  }
  return section;
}

} // namespace

/// An empty array has none, and nor has one of assumed size, whose last extent is negative.
bool has_gaps(const descriptor& array) {
  auto unbroken_bytes = static_cast<std::ptrdiff_t>(array.element_bytes);
  bool found = false;
  for (int axis = 0; axis < array.rank; ++axis) {
    const std::ptrdiff_t extent = array.extent(axis);
    if (extent <= 0 || unbroken_bytes == 0) return false;
    found |= extent > 1 && array.stride_bytes(axis) != unbroken_bytes;
    unbroken_bytes *= extent;
  }
  return found;
}

Error refuse_gaps(const char* call, const char* name) {
  const std::string message =
      name + std::string(" is an array section with gaps, but this call needs contiguous memory");
  return from_standard<Error>(refuse(call, MPI_ERR_BUFFER, message.c_str()));
}

typed_buffer::typed_buffer(const descriptor& array, MPI_Count given_count, Datatype given_type)
    : count(given_count), type(given_type), address_(choice(array.first)) {
  if (count == 0 || !has_gaps(array)) [[likely]]
    return;
  made_ = describe_section(section_of(array), count, to_standard(type));
  if (made_ == MPI_DATATYPE_NULL) return;
  count = 1;
  type = from_standard<Datatype>(made_);
}

staged_buffer::staged_buffer(const descriptor& array, flow way) : address_(choice(array.first)) {
  if (!has_gaps(array)) [[likely]]
    return;
  copy_ = stage_section(section_of(array), way != flow::in);
  address_ = static_cast<Buffer*>(copy_->data());
}

staged_buffer::~staged_buffer() = default;

void staged_buffer::attach_to(Request request, Error code) {
  if (copy_ && code == success) attach_section(to_standard(request), copy_);
}

} // namespace herald::abi::fortran
