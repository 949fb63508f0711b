// The attributes of communicators.

#include <climits>
#include <cstdlib>

#include "api/mpi/communicators/communicator.hpp"
#include "api/mpi/errors/error_text.hpp"
#include "transport/bootstrap/environment.hpp"
#include "transport/bootstrap/pmi_wire.hpp"

namespace herald::mpi {
namespace {

/// `MPI_UNIVERSE_SIZE`, or null if it is not known.
const int* universe_size() {
  static const int size = [] {
    const char* text = std::getenv(transport::universe_variable);
    return transport::pmi::parse_integer(text != nullptr ? text : "").value_or(0);
  }();
  return std::cmp_greater_equal(size, core().job().place().size) ? &size : nullptr;
}

/// Every communicator has these. Returns null for one that is not set, and nothing for other keys.
std::optional<const int*> predefined_attribute(int keyval) {
  static const int program = static_cast<int>(core().job().place().program);
  static constexpr int tag_upper_bound = INT_MAX;
  static constexpr int any_rank = MPI_ANY_SOURCE;
  static constexpr int no_rank = MPI_PROC_NULL;
  static constexpr int no = 0;
  switch (keyval) {
    case MPI_TAG_UB: return &tag_upper_bound;
    case MPI_IO: return &any_rank;
    case MPI_HOST: return &no_rank;
    case MPI_WTIME_IS_GLOBAL: return &no;
    case MPI_APPNUM: return &program;
    case MPI_LASTUSEDCODE: return &last_used_error_class();
    case MPI_UNIVERSE_SIZE: return universe_size();
    default: return std::nullopt;
  }
}

} // namespace

void delete_attributes_of_predefined_communicators() {
  for (MPI_Comm each : {MPI_COMM_SELF, MPI_COMM_WORLD}) comm_of(each)->attributes.clear(each);
}

void Comm_create_keyval(MPI_Comm_copy_attr_function* comm_copy_attr_fn,
                        MPI_Comm_delete_attr_function* comm_delete_attr_fn, int* comm_keyval,
                        void* extra_state) {
  int& result = required(comm_keyval, "comm_keyval");
  result = attribute_set<MPI_Comm>::create_key(comm_copy_attr_fn, comm_delete_attr_fn, extra_state);
}

void Comm_free_keyval(int* comm_keyval) {
  attribute_set<MPI_Comm>::free_key(comm_keyval);
}

void Comm_set_attr(MPI_Comm comm, int comm_keyval, void* attribute_val) {
  comm_of(comm)->attributes.set(comm, comm_keyval, attribute_val);
}

void Comm_get_attr(MPI_Comm comm, int comm_keyval, void* attribute_val, int* flag) {
  const communicator& owner = *comm_of(comm);
  auto& result = required(static_cast<const void**>(attribute_val), "attribute_val");
  std::optional<const void*> value = predefined_attribute(comm_keyval);
  if (!value) {
    value = owner.attributes.get(comm_keyval);
  } else if (*value == nullptr) {
    value.reset();
  }
  required(flag, "flag") = value.has_value();
  if (value) result = *value;
}

void Comm_delete_attr(MPI_Comm comm, int comm_keyval) {
  comm_of(comm)->attributes.erase(comm, comm_keyval);
}

// The deprecated names.

void Keyval_create(MPI_Copy_function* copy_fn, MPI_Delete_function* delete_fn, int* keyval,
                   void* extra_state) {
  Comm_create_keyval(copy_fn, delete_fn, keyval, extra_state);
}

void Keyval_free(int* keyval) {
  Comm_free_keyval(keyval);
}

void Attr_put(MPI_Comm comm, int keyval, void* attribute_val) {
  Comm_set_attr(comm, keyval, attribute_val);
}

void Attr_get(MPI_Comm comm, int keyval, void* attribute_val, int* flag) {
  Comm_get_attr(comm, keyval, attribute_val, flag);
}

void Attr_delete(MPI_Comm comm, int keyval) {
  Comm_delete_attr(comm, keyval);
}

} // namespace herald::mpi
