// The symbols that both MPICH and Open MPI have beyond the standard's ABI, and their lists of
// others.

#include "abi_sentinels.hpp"
#include "api/mpi/abi/translation/arguments.hpp"
#include "api/mpi/abi/translation/lacking.hpp"

namespace herald::abi::translation {

#define HERALD_CONVERSIONS(name, Handle)                  \
  HERALD_EXPORT(int, MPI_##name##_c2f, (Handle handle)) { \
    return to_fortran(handle);                            \
  }                                                       \
  HERALD_EXPORT(Handle, MPI_##name##_f2c, (int number)) { \
    return from_fortran<Handle>(number);                  \
  }

HERALD_CONVERSIONS(Comm, Comm)
HERALD_CONVERSIONS(Errhandler, Errhandler)
HERALD_CONVERSIONS(File, File)
HERALD_CONVERSIONS(Group, Group)
HERALD_CONVERSIONS(Info, Info)
HERALD_CONVERSIONS(Message, Message)
HERALD_CONVERSIONS(Op, Op)
HERALD_CONVERSIONS(Request, Request)
HERALD_CONVERSIONS(Session, Session)
HERALD_CONVERSIONS(Type, Datatype)
HERALD_CONVERSIONS(Win, Win)

#define HERALD_STATUS_VARIABLE(name, value) \
  [[gnu::visibility("default")]] const void* exported_##name asm(#name) = value

HERALD_STATUS_VARIABLE(MPI_F_STATUS_IGNORE, sentinel::status_ignore.front());
HERALD_STATUS_VARIABLE(MPI_F_STATUSES_IGNORE, sentinel::statuses_ignore.front());
HERALD_STATUS_VARIABLE(MPI_F08_STATUS_IGNORE, sentinel::status_ignore.back());
HERALD_STATUS_VARIABLE(MPI_F08_STATUSES_IGNORE, sentinel::statuses_ignore.back());

// What c_aliases.txt refers to. These are not exported under their own names.
extern "C" {

/// A status is the same integers in all three forms.
Error copy_status(const Status* from, Status* to) {
  if (unless_ignored(from) == nullptr || unless_ignored(to) == nullptr) return Error{THEIR_ERR_ARG};
  *to = *from;
  return success;
}

// The predefined callbacks of attributes. A handle of any width may come first.

Error copy_attribute(void* /*owner*/, Keyval /*keyval*/, void* /*state*/, void* value, void* copied,
                     int* flag) {
  *static_cast<void**>(copied) = value;
  *flag = 1;
  return success;
}

Error drop_attribute(void* /*owner*/, Keyval /*keyval*/, void* /*state*/, void* /*value*/,
                     void* /*copied*/, int* flag) {
  *flag = 0;
  return success;
}

/// Also the answer to whether Herald takes a GPU's memory.
int return_zero() {
  return 0;
}

Error answer_no(int /*subject*/, int* answer) {
  *answer = 0;
  return success;
}

/// What only the other library's own code would read.
void* unused_variable = nullptr;
}

#include "c_aliases.inc"

} // namespace herald::abi::translation
