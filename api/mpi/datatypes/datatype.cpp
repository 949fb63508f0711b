// The handles of datatypes, and questions about them.

#include "api/mpi/datatypes/datatype.hpp"

#include "api/mpi/common/library.hpp"

namespace herald::mpi {
namespace {

constinit handle_table<MPI_Datatype, datatype> derived_types;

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

handle_hold hold(MPI_Datatype handle) {
  return derived_types.hold(handle);
}

std::shared_ptr<const datatype> hold_type(MPI_Datatype handle) {
  return {std::make_shared<handle_hold>(derived_types.keep(handle)), &type_of(handle)};
}

MPI_Datatype handle_for(definition_ref definition, bool committed) {
  if (definition->is_predefined()) return definition->handle;
  const auto made = derived_types.add(std::move(definition));
  made.object.committed = committed;
  return made.handle;
}

MPI_Datatype add_unnamed_type(type_definition definition) {
  const auto shared = std::make_shared<type_definition>(std::move(definition));
  const auto made = derived_types.add(shared);
  made.object.committed = true;
  return shared->handle = made.handle;
}

void check_special_base(const void* base, const datatype& type, const char* name) {
  constexpr std::ptrdiff_t lowest_address = 4096; // Nothing is ever in the first page.
  if (base != MPI_BOTTOM)
    fail(MPI_ERR_BUFFER, "{} is MPI_IN_PLACE, which is not allowed here", name);
  if (type.layout->true_lower_bound() < lowest_address)
    fail(MPI_ERR_BUFFER, "{} is a null pointer", name);
}

void fail_uncommitted(const datatype& type, const data_names& names) {
  if (type.overruns_section) {
    fail(MPI_ERR_COUNT, "{} and {} describe data that lie outside the array section {}",
         names.count, names.type, names.buffer);
  }
  fail(MPI_ERR_TYPE, "{} has not been committed", names.type);
}

void close_derived_datatypes() {
  derived_types.clear();
}

void Type_dup(MPI_Datatype oldtype, MPI_Datatype* newtype) {
  const datatype& old = type_of(oldtype, "oldtype");
  MPI_Datatype& result = required(newtype, "newtype");
  type_definition same = define_type(recipe(MPI_COMBINER_DUP).type(old.definition));
  same.kernels = old.kernels;
  result = handle_for(std::make_shared<type_definition>(std::move(same)), old.committed);
  try {
    old.attributes.copy_to(type_of(result).attributes, oldtype);
  } catch (const failure&) {
    Type_free(&result);
    throw;
  }
}

void Type_commit(MPI_Datatype* datatype) {
  mpi::datatype& type = type_of(required(datatype, "datatype"));
  if (!type.committed) type.committed = true; // Other threads may be reading a committed one.
}

void Type_free(MPI_Datatype* datatype) {
  MPI_Datatype& handle = required(datatype, "datatype");
  mpi::datatype& type = type_of(handle);
  if (type.definition->is_predefined())
    fail(MPI_ERR_TYPE, "datatype is predefined, and cannot be freed");
  type.attributes.clear(handle);
  if (!derived_types.remove(handle)) fail(MPI_ERR_TYPE, "datatype has been freed");
  handle = MPI_DATATYPE_NULL;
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
  const std::string_view name = datatype == MPI_DATATYPE_NULL
                                    ? std::string_view("MPI_DATATYPE_NULL")
                                    : type_of(datatype).name;
  give_text(name, type_name, "type_name", MPI_MAX_OBJECT_NAME, resultlen);
}

void Type_set_name(MPI_Datatype datatype, const char* type_name) {
  type_of(datatype).name = object_name(type_name, "type_name");
}

void Type_create_keyval(MPI_Type_copy_attr_function* type_copy_attr_fn,
                        MPI_Type_delete_attr_function* type_delete_attr_fn, int* type_keyval,
                        void* extra_state) {
  int& result = required(type_keyval, "type_keyval");
  result =
      attribute_set<MPI_Datatype>::create_key(type_copy_attr_fn, type_delete_attr_fn, extra_state);
}

void Type_free_keyval(int* type_keyval) {
  attribute_set<MPI_Datatype>::free_key(type_keyval);
}

void Type_set_attr(MPI_Datatype datatype, int type_keyval, void* attribute_val) {
  type_of(datatype).attributes.set(datatype, type_keyval, attribute_val);
}

void Type_get_attr(MPI_Datatype datatype, int type_keyval, void* attribute_val, int* flag) {
  void*& result = required(static_cast<void**>(attribute_val), "attribute_val");
  const std::optional<void*> value = type_of(datatype).attributes.get(type_keyval);
  required(flag, "flag") = value.has_value();
  if (value) result = *value;
}

void Type_delete_attr(MPI_Datatype datatype, int type_keyval) {
  type_of(datatype).attributes.erase(datatype, type_keyval);
}

void Get_address(const void* location, MPI_Aint* address) {
  required(address, "address") = reinterpret_cast<MPI_Aint>(location);
}

} // namespace herald::mpi
