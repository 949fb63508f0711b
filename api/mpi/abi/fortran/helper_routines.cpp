// What Fortran has and C has not, under the names in aliases.txt.

#include "api/mpi/abi/fortran/sections.hpp"
#include "api/mpi/abi/fortran/special_cases.hpp"
#include "api/mpi/abi/translation/lacking.hpp"

/// A named constant of a derived type, for which gfortran refers to the module's own copy.
#define HERALD_FORTRAN_CONSTANT(name, value)                                                      \
  [[gnu::visibility("default")]] extern const int BOOST_JOIN(constant_, __COUNTER__) asm(#name) = \
      value;

#define HERALD_SIZE_IS(bytes)                                         \
  void size_is_##bytes(const void* /*x*/, int* size, Error* ierror) { \
    *size = bytes;                                                    \
    give(ierror, success);                                            \
  }

namespace herald::abi::fortran {

/// What gfortran needs to pass a value of a derived type as `class(*)`.
struct vtab {
  int hash;
  std::size_t bytes;
  const vtab* parent;
  const void* initial_value;
  void (*copy)(const void* from, void* to);
  void (*finalise)();
  void (*deallocate)();
};

constexpr Status zeros{};

template <class Type>
constexpr vtab vtab_of() {
  const auto copy = [](const void* from, void* to) { std::memcpy(to, from, sizeof(Type)); };
  return {sizeof(Type), sizeof(Type), nullptr, &zeros, copy, nullptr, nullptr};
}

// These are not exported under their own names.
extern "C" {

void copy_attribute(const int& /*owner*/, const int& /*keyval*/, const void* /*extra_state*/,
                    const MPI_Aint& value, MPI_Aint& copied, int& flag, Error& ierror) {
  copied = value;
  flag = 1;
  ierror = success;
}

void copy_old_attribute(const int& /*owner*/, const int& /*keyval*/, const void* /*extra_state*/,
                        const int& value, int& copied, int& flag, Error& ierror) {
  copied = value;
  flag = 1;
  ierror = success;
}

void drop_attribute(const int& /*owner*/, const int& /*keyval*/, const void* /*extra_state*/,
                    const void* /*value*/, void* /*copied*/, int& flag, Error& ierror) {
  flag = 0;
  ierror = success;
}

void delete_nothing(const int& /*owner*/, const int& /*keyval*/, const void* /*value*/,
                    const void* /*extra_state*/, Error& ierror) {
  ierror = success;
}

void no_conversion() {
  refuse("MPI_CONVERSION_FN_NULL", MPI_ERR_ARG, "this is a constant, and not to be called");
}

void copy_status(const Status* from, Status* to, Error* ierror) {
  const bool is_ignored = is_status_ignored(from) || is_status_ignored(to);
  if (!is_ignored) *to = *from;
  give(ierror, is_ignored
                   ? from_standard<Error>(refuse("MPI_Status_f2f08 or MPI_Status_f082f",
                                                 MPI_ERR_ARG, "a status is MPI_STATUS_IGNORE"))
                   : success);
}

void do_nothing() {}

int return_zero() {
  return 0;
}

void answer_no(const int& /*subject*/, int& answer, Error* ierror) {
  answer = 0;
  give(ierror, success);
}

void size_of_any(const descriptor& x, int* size, Error* ierror) {
  *size = static_cast<int>(x.element_bytes);
  give(ierror, success);
}

HERALD_SIZE_IS(1)
HERALD_SIZE_IS(2)
HERALD_SIZE_IS(4)
HERALD_SIZE_IS(8)
HERALD_SIZE_IS(16)
HERALD_SIZE_IS(32)

int same_handle(const int& one, const int& other) {
  return one == other ? 1 : 0;
}

int different_handle(const int& one, const int& other) {
  return one != other ? 1 : 0;
}
}

constinit vtab handle_vtab asm("handle_vtab") = vtab_of<int>();
constinit vtab status_vtab asm("status_vtab") = vtab_of<Status>();
constinit vtab pointer_vtab asm("pointer_vtab") = vtab_of<void*>();

/// For a predefined handle that the standard lacks. A call that gets it fails.
constinit int unknown_handle asm("unknown_handle") = -1;

#include "fortran_aliases.inc"

} // namespace herald::abi::fortran
