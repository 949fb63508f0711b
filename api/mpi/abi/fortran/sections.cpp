#include "api/mpi/abi/fortran/sections.hpp"

namespace herald::abi::fortran {
namespace {

template <class Descriptor>
mpi::array_section section_of(const Descriptor& array) {
  mpi::array_section section{array.first, array.element_bytes, array.rank, {}};
  for (int axis = 0; axis < array.rank; ++axis) {
    section.dimensions.at(static_cast<std::size_t>(axis)) = {
        static_cast<std::size_t>(array.extent(axis)), array.stride_bytes(axis)};
  }
  return section;
}

} // namespace

Error refuse_gaps(const char* call, const char* name) {
  const std::string message =
      name + std::string(" is an array section with gaps, but this call needs contiguous memory");
  return from_standard<Error>(refuse(call, MPI_ERR_BUFFER, message.c_str()));
}

template <class Descriptor>
typed_buffer::typed_buffer(const Descriptor& array, MPI_Count given_count, Datatype given_type)
    : count(given_count), type(given_type), address_(choice(array.first)) {
  if (count == 0 || !has_gaps(array)) [[likely]]
    return;
  made_ = describe_section(section_of(array), count, to_standard(type));
  if (made_ == MPI_DATATYPE_NULL) return;
  count = 1;
  type = from_standard<Datatype>(made_);
}

template <class Descriptor>
staged_buffer::staged_buffer(const Descriptor& array, flow way) : address_(choice(array.first)) {
  if (!has_gaps(array)) [[likely]]
    return;
  copy_ = stage_section(section_of(array), way != flow::in);
  address_ = static_cast<Buffer*>(copy_->data());
}

template typed_buffer::typed_buffer(const c_descriptor&, MPI_Count, Datatype);
template typed_buffer::typed_buffer(const gfortran_descriptor&, MPI_Count, Datatype);
template staged_buffer::staged_buffer(const c_descriptor&, flow);
template staged_buffer::staged_buffer(const gfortran_descriptor&, flow);

staged_buffer::~staged_buffer() = default;

void staged_buffer::attach_to(Request request, Error code) {
  if (copy_ && code == success) attach_section(to_standard(request), copy_);
}

} // namespace herald::abi::fortran
