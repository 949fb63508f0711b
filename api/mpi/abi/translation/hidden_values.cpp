// Values that lie behind a `void*`, or in an array of plain integers.

#include <mutex>
#include <set>
#include <span>

#include "api/mpi/abi/translation/special_cases.hpp"

namespace herald::abi::translation {
namespace {

template <class Kind>
void translate_in_place(int& number) {
  number = static_cast<int>(from_standard<Kind>(number));
}

/// A predefined attribute is a pointer to a number, which the program may keep.
template <class Kind>
void translate_attribute(void* value) {
  static std::mutex mutex;
  static auto* const lasting = new std::set<int>; // Exit handlers may still ask.
  const int*& pointer = *static_cast<const int**>(value);
  int number = *pointer;
  translate_in_place<Kind>(number);
  const std::scoped_lock lock(mutex);
  pointer = &*lasting->insert(number).first;
}

int after_getting_attribute(int code, int keyval, void* value, const int* flag) {
  if (code != MPI_SUCCESS || *flag == 0) return code;
  if (keyval == MPI_HOST || keyval == MPI_IO) translate_attribute<Rank>(value);
  if (keyval == MPI_LASTUSEDCODE) translate_attribute<Error>(value);
  if (keyval == MPI_WIN_CREATE_FLAVOR) translate_attribute<Flavor>(value);
  if (keyval == MPI_WIN_MODEL) translate_attribute<Model>(value);
  return code;
}

/// An array type's integers end with its order. In a distributed one, that follows a distribution,
/// a block size and a number of processes for each dimension.
int after_getting_contents(int code, MPI_Datatype type, int* integers) {
  if (code != MPI_SUCCESS) return code;
  MPI_Count length = 0;
  MPI_Count other = 0;
  int combiner = 0;
  abi::Type_get_envelope_c(type, &length, &other, &other, &other, &combiner);
  if (combiner != MPI_COMBINER_SUBARRAY && combiner != MPI_COMBINER_DARRAY) return code;
  int* const order = &integers[length - 1];
  translate_in_place<Order>(*order);
  const std::ptrdiff_t dimensions = combiner == MPI_COMBINER_DARRAY ? integers[2] : 0;
  for (std::ptrdiff_t i = 0; i < dimensions; ++i) {
    translate_in_place<Distribution>(order[i - 3 * dimensions]);
    translate_in_place<Block_size>(order[i - 2 * dimensions]);
  }
  return code;
}

int after_spawning(int code, int* errcodes) {
  for (int& each : std::span(errcodes, spawn_codes_written())) translate_in_place<Error>(each);
  return code;
}

/// Herald binds variables and events to communicators or to nothing, and then `object` is ignored.
template <class Call>
int with_bound_object(int binding, void* object, Call call) {
  if (binding != MPI_T_BIND_MPI_COMM || object == nullptr) return call(nullptr);
  MPI_Comm comm = to_standard(*static_cast<Comm*>(object));
  return call(&comm);
}

} // namespace

int Attr_get(MPI_Comm comm, int keyval, void* value, int* flag) {
  return after_getting_attribute(abi::Attr_get(comm, keyval, value, flag), keyval, value, flag);
}
int Comm_get_attr(MPI_Comm comm, int keyval, void* value, int* flag) {
  return after_getting_attribute(abi::Comm_get_attr(comm, keyval, value, flag), keyval, value,
                                 flag);
}
int Win_get_attr(MPI_Win win, int keyval, void* value, int* flag) {
  return after_getting_attribute(abi::Win_get_attr(win, keyval, value, flag), keyval, value, flag);
}

int Type_get_contents(MPI_Datatype type, int max_integers, int max_addresses, int max_datatypes,
                      int* integers, MPI_Aint* addresses, MPI_Datatype* datatypes) {
  const int code = abi::Type_get_contents(type, max_integers, max_addresses, max_datatypes,
                                          integers, addresses, datatypes);
  return after_getting_contents(code, type, integers);
}
int Type_get_contents_c(MPI_Datatype type, MPI_Count max_integers, MPI_Count max_addresses,
                        MPI_Count max_large_counts, MPI_Count max_datatypes, int* integers,
                        MPI_Aint* addresses, MPI_Count* large_counts, MPI_Datatype* datatypes) {
  const int code =
      abi::Type_get_contents_c(type, max_integers, max_addresses, max_large_counts, max_datatypes,
                               integers, addresses, large_counts, datatypes);
  return after_getting_contents(code, type, integers);
}

int Comm_spawn(const char* command, char** argv, int maxprocs, MPI_Info info, int root,
               MPI_Comm comm, MPI_Comm* intercomm, int* errcodes) {
  return after_spawning(
      abi::Comm_spawn(command, argv, maxprocs, info, root, comm, intercomm, errcodes), errcodes);
}
int Comm_spawn_multiple(int count, char** commands, char*** argv, const int* maxprocs,
                        const MPI_Info* info, int root, MPI_Comm comm, MPI_Comm* intercomm,
                        int* errcodes) {
  return after_spawning(abi::Comm_spawn_multiple(count, commands, argv, maxprocs, info, root, comm,
                                                 intercomm, errcodes),
                        errcodes);
}

int T_pvar_handle_alloc(MPI_T_pvar_session session, int index, void* object,
                        MPI_T_pvar_handle* handle, int* count) {
  int binding = MPI_T_BIND_NO_OBJECT;
  abi::T_pvar_get_info(index, {}, {}, {}, {}, {}, {}, {}, {}, &binding, {}, {}, {});
  return with_bound_object(binding, object, [&](void* bound) {
    return abi::T_pvar_handle_alloc(session, index, bound, handle, count);
  });
}
int T_event_handle_alloc(int index, void* object, MPI_Info info,
                         MPI_T_event_registration* registration) {
  int binding = MPI_T_BIND_NO_OBJECT;
  abi::T_event_get_info(index, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, &binding);
  return with_bound_object(binding, object, [&](void* bound) {
    return abi::T_event_handle_alloc(index, bound, info, registration);
  });
}

} // namespace herald::abi::translation
