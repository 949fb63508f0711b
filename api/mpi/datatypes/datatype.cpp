// Making, freeing and asking about datatypes.

#include "api/mpi/datatypes/datatype.hpp"

#include "api/mpi/library.hpp"

namespace herald::mpi {
namespace {

constinit handle_table<MPI_Datatype, datatype> derived_types;

/// `stride` is in units of `stride_unit` bytes.
MPI_Datatype make_vector(MPI_Count count, MPI_Count blocklength, MPI_Count stride,
                         std::ptrdiff_t stride_unit, const datatype& old) {
  const std::size_t blocks = count_of(count, "count");
  if (blocklength < 0)
    fail(MPI_ERR_ARG, "blocklength is {}, but must not be negative", blocklength);
  datatype made;
  made.basic_bytes = old.basic_bytes;
  try {
    std::ptrdiff_t stride_bytes = 0;
    if (__builtin_mul_overflow(stride, stride_unit, &stride_bytes))
      throw std::overflow_error("stride");
    const auto block = memory::layout::repeat(*old.layout, static_cast<std::size_t>(blocklength),
                                              old.layout->extent());
    made.set_layout(memory::layout::repeat(block, blocks, stride_bytes));
  } catch (const std::overflow_error&) {
    fail(MPI_ERR_VALUE_TOO_LARGE,
         "count, blocklength and stride make a type of more than 2^63 bytes");
  }
  return derived_types.add(std::move(made)).handle;
}

template <class Count>
void give_size(MPI_Datatype handle, Count* size) {
  required(size, "size") = or_undefined<Count>(type_of(handle).size);
}

} // namespace

datatype& derived_type_of(MPI_Datatype handle, const char* name) {
  core();
  datatype* found = derived_types.find(handle);
  if (found == nullptr)
    fail_handle(MPI_ERR_TYPE, name, handle == MPI_DATATYPE_NULL, "MPI_DATATYPE_NULL");
  return *found;
}

void close_derived_datatypes() {
  derived_types.clear();
}

void Type_contiguous(MPI_Count count, MPI_Datatype oldtype, MPI_Datatype* newtype) {
  Type_vector(count, 1, 1, oldtype, newtype);
}

void Type_vector(MPI_Count count, MPI_Count blocklength, MPI_Count stride, MPI_Datatype oldtype,
                 MPI_Datatype* newtype) {
  const datatype& old = type_of(oldtype, "oldtype");
  MPI_Datatype& result = required(newtype, "newtype");
  result = make_vector(count, blocklength, stride, old.layout->extent(), old);
}

void Type_create_hvector(MPI_Count count, MPI_Count blocklength, MPI_Count stride,
                         MPI_Datatype oldtype, MPI_Datatype* newtype) {
  MPI_Datatype& result = required(newtype, "newtype");
  result = make_vector(count, blocklength, stride, 1, type_of(oldtype, "oldtype"));
}

void Type_commit(MPI_Datatype* datatype) {
  mpi::datatype& type = type_of(required(datatype, "datatype"));
  if (!type.committed) type.committed = true; // Other threads may be reading a committed one.
}

void Type_free(MPI_Datatype* datatype) {
  MPI_Datatype& handle = required(datatype, "datatype");
  if (find_predefined(handle) != nullptr)
    fail(MPI_ERR_TYPE, "datatype is predefined, and cannot be freed");
  type_of(handle);
  derived_types.remove(std::exchange(handle, MPI_DATATYPE_NULL));
}

void Type_size(MPI_Datatype datatype, int* size) {
  give_size(datatype, size);
}
void Type_size(MPI_Datatype datatype, MPI_Count* size) {
  give_size(datatype, size);
}
void Type_size_x(MPI_Datatype datatype, MPI_Count* size) {
  give_size(datatype, size);
}

// These serve their large-count twins too, since addresses have 64 bits.
static_assert(std::is_same_v<MPI_Aint, MPI_Count>);

void Type_get_extent(MPI_Datatype datatype, MPI_Aint* lb, MPI_Aint* extent) {
  const memory::layout& shape = *type_of(datatype).layout;
  required(lb, "lb") = shape.lower_bound();
  required(extent, "extent") = shape.extent();
}

void Type_get_true_extent(MPI_Datatype datatype, MPI_Aint* true_lb, MPI_Aint* true_extent) {
  const memory::layout& shape = *type_of(datatype).layout;
  required(true_lb, "true_lb") = shape.true_lower_bound();
  required(true_extent, "true_extent") = shape.true_extent();
}

void Type_get_extent_x(MPI_Datatype datatype, MPI_Count* lb, MPI_Count* extent) {
  Type_get_extent(datatype, lb, extent);
}

void Type_get_true_extent_x(MPI_Datatype datatype, MPI_Count* true_lb, MPI_Count* true_extent) {
  Type_get_true_extent(datatype, true_lb, true_extent);
}

void Type_get_name(MPI_Datatype datatype, char* type_name, int* resultlen) {
  give_text(type_of(datatype).name, type_name, "type_name", MPI_MAX_OBJECT_NAME, resultlen);
}

void Type_set_name(MPI_Datatype datatype, const char* type_name) {
  type_of(datatype).name = object_name(type_name, "type_name");
}

void Get_address(const void* location, MPI_Aint* address) {
  required(address, "address") = reinterpret_cast<MPI_Aint>(location);
}

} // namespace herald::mpi
