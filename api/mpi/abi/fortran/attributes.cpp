// Attributes, which are integers in Fortran.

#include "abi_functions.hpp"
#include "api/mpi/abi/fortran/special_cases.hpp"

namespace herald::abi::fortran {
namespace {

/// `Integer` is `int` for a key from MPI-1's call. libherald passes values in a pointer's bits.
template <class Handle, class Integer>
struct key_procedures {
  static int on_copy(standard<Handle> owner, int keyval, void* self, void* value, void* copied,
                     int* flag) {
    auto& user = *static_cast<key_procedures*>(self);
    auto [handle, key, given] = arguments(owner, keyval, value);
    Integer result = 0;
    Error code = success;
    reinterpret_cast<void (*)(int*, Keyval*, Integer*, Integer*, Integer*, int*, Error*)>(
        user.copy)(&handle, &key, &user.state, &given, &result, flag, &code);
    *static_cast<void**>(copied) = reinterpret_cast<void*>(MPI_Aint{result});
    return to_standard(code);
  }

  static int on_delete(standard<Handle> owner, int keyval, void* value, void* self) {
    auto& user = *static_cast<key_procedures*>(self);
    auto [handle, key, given] = arguments(owner, keyval, value);
    Error code = success;
    reinterpret_cast<void (*)(int*, Keyval*, Integer*, Integer*, Error*)>(user.drop)(
        &handle, &key, &given, &user.state, &code);
    return to_standard(code);
  }

  static std::tuple<int, Keyval, Integer> arguments(standard<Handle> owner, int keyval,
                                                    void* value) {
    return {to_fortran(from_standard<Handle>(owner)), from_standard<Keyval>(keyval),
            static_cast<Integer>(reinterpret_cast<MPI_Aint>(value))};
  }

  Error create(const char* call, Keyval* keyval) const {
    return from_standard<Error>(create_key(call, on_copy, on_delete, out(keyval),
                                           std::make_shared<key_procedures>(*this),
                                           mpi::language::fortran));
  }

  procedure copy;
  procedure drop;
  Integer state;
};

template <class Handle>
Error set_attribute(const char* call, Handle owner, Keyval keyval, MPI_Aint value) {
  return from_standard<Error>(set_integer(call, to_standard(owner), to_standard(keyval), value));
}

/// C's `get` gives the predefined ones, most of them as a pointer to the number.
template <class Handle>
Error get_attribute(const char* call, Error (*get)(Handle, Keyval, void*, int*), Handle owner,
                    Keyval keyval, MPI_Aint& value, int& flag) {
  const auto c_keyval =
      static_cast<Keyval>(static_cast<int>(keyval) - THEIR_HERALD_FORTRAN_KEY_STEP);
  const int key = to_standard(c_keyval);
  if (key < MPI_TAG_UB || key > MPI_WIN_MODEL) {
    return from_standard<Error>(
        get_integer(call, to_standard(owner), to_standard(keyval), value, flag));
  }
  const void* found = nullptr;
  const Error code = get(owner, c_keyval, static_cast<void*>(&found), &flag);
  if (code != success || flag == 0) return code;
  if (key == MPI_WIN_BASE) {
    value = reinterpret_cast<MPI_Aint>(found);
  } else {
    value = key == MPI_WIN_SIZE ? *static_cast<const MPI_Aint*>(found)
                                : *static_cast<const int*>(found);
  }
  return code;
}

} // namespace

Error Keyval_create(procedure copy, procedure drop, Keyval* keyval, const int* state) {
  return key_procedures<Comm, int>{copy, drop, *state}.create("MPI_Keyval_create", keyval);
}
Error Comm_create_keyval(procedure copy, procedure drop, Keyval* keyval, const MPI_Aint* state) {
  return key_procedures<Comm, MPI_Aint>{copy, drop, *state}.create("MPI_Comm_create_keyval",
                                                                   keyval);
}
Error Type_create_keyval(procedure copy, procedure drop, Keyval* keyval, const MPI_Aint* state) {
  return key_procedures<Datatype, MPI_Aint>{copy, drop, *state}.create("MPI_Type_create_keyval",
                                                                       keyval);
}
Error Win_create_keyval(procedure copy, procedure drop, Keyval* keyval, const MPI_Aint* state) {
  return key_procedures<Win, MPI_Aint>{copy, drop, *state}.create("MPI_Win_create_keyval", keyval);
}

Error Attr_put(Comm comm, Keyval keyval, const int* value) {
  return set_attribute("MPI_Attr_put", comm, keyval, *value);
}
Error Comm_set_attr(Comm comm, Keyval keyval, const MPI_Aint* value) {
  return set_attribute("MPI_Comm_set_attr", comm, keyval, *value);
}
Error Type_set_attr(Datatype type, Keyval keyval, const MPI_Aint* value) {
  return set_attribute("MPI_Type_set_attr", type, keyval, *value);
}
Error Win_set_attr(Win win, Keyval keyval, const MPI_Aint* value) {
  return set_attribute("MPI_Win_set_attr", win, keyval, *value);
}

Error Attr_get(Comm comm, Keyval keyval, int* value, int* flag) {
  MPI_Aint whole = 0;
  const Error code =
      get_attribute("MPI_Attr_get", pmpi_names::Attr_get, comm, keyval, whole, *flag);
  if (code == success && *flag != 0) *value = static_cast<int>(whole);
  return code;
}
Error Comm_get_attr(Comm comm, Keyval keyval, MPI_Aint* value, int* flag) {
  return get_attribute("MPI_Comm_get_attr", pmpi_names::Comm_get_attr, comm, keyval, *value, *flag);
}
Error Type_get_attr(Datatype type, Keyval keyval, MPI_Aint* value, int* flag) {
  return get_attribute("MPI_Type_get_attr", pmpi_names::Type_get_attr, type, keyval, *value, *flag);
}
Error Win_get_attr(Win win, Keyval keyval, MPI_Aint* value, int* flag) {
  return get_attribute("MPI_Win_get_attr", pmpi_names::Win_get_attr, win, keyval, *value, *flag);
}

} // namespace herald::abi::fortran
