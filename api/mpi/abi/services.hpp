#pragma once

// What libherald offers an ABI that translates, beside the entry points of the standard's
// functions. `call` names the program's call, for its errors. All are private to one release.

#include <memory>

#include "api/mpi/abi/libraries.hpp"
#include "api/mpi/attributes/attribute_set.hpp"
#include "api/mpi/datatypes/array_section.hpp"
#include "api/mpi/errors/error_handler.hpp"

#define HERALD_ABI_SERVICE(name) asm("herald_mpi_" #name) __attribute__((visibility("default")))

namespace herald::abi {

/// Raises an error that concerns no communicator.
int refuse(const char* call, int error_class, const char* message) HERALD_ABI_SERVICE(refuse);

/// A preloaded library also gets the calls of code that was built for another ABI, which would
/// crash after MPI_Init. This raises an error for that, and warns of a profiler that gets no calls.
int check_loaded_libraries(const char* call, binary_interface served)
    HERALD_ABI_SERVICE(check_loaded_libraries);

/// The standard's forms of these two callbacks have no context. Here `user_fn` is passed as one.
int create_op(const char* call,
              void (*adapter)(void* in, void* inout, MPI_Count count, MPI_Datatype type,
                              void* user_fn),
              void* user_fn, MPI_Count max_count, int commute, MPI_Op* op)
    HERALD_ABI_SERVICE(create_op);
int create_handler(const char* call, mpi::object_kind kind,
                   void (*adapter)(void* object, int* code, void* user_fn), void* user_fn,
                   MPI_Errhandler* errhandler) HERALD_ABI_SERVICE(create_handler);

/// A key owns `state`, since only libherald knows when its last attribute has gone.
int create_key(const char* call, MPI_Comm_copy_attr_function* copy,
               MPI_Comm_delete_attr_function* drop, int* keyval, std::shared_ptr<void> state,
               mpi::language of_callbacks) HERALD_ABI_SERVICE(create_comm_key);
int create_key(const char* call, MPI_Type_copy_attr_function* copy,
               MPI_Type_delete_attr_function* drop, int* keyval, std::shared_ptr<void> state,
               mpi::language of_callbacks) HERALD_ABI_SERVICE(create_type_key);
int create_key(const char* call, MPI_Win_copy_attr_function* copy,
               MPI_Win_delete_attr_function* drop, int* keyval, std::shared_ptr<void> state,
               mpi::language of_callbacks) HERALD_ABI_SERVICE(create_win_key);

/// Attributes as Fortran has them. The predefined ones are not among these.
int set_integer(const char* call, MPI_Comm owner, int keyval, MPI_Aint value)
    HERALD_ABI_SERVICE(set_comm_integer);
int set_integer(const char* call, MPI_Datatype owner, int keyval, MPI_Aint value)
    HERALD_ABI_SERVICE(set_type_integer);
int set_integer(const char* call, MPI_Win owner, int keyval, MPI_Aint value)
    HERALD_ABI_SERVICE(set_win_integer);
int get_integer(const char* call, MPI_Comm owner, int keyval, MPI_Aint& value, int& flag)
    HERALD_ABI_SERVICE(get_comm_integer);
int get_integer(const char* call, MPI_Datatype owner, int keyval, MPI_Aint& value, int& flag)
    HERALD_ABI_SERVICE(get_type_integer);
int get_integer(const char* call, MPI_Win owner, int keyval, MPI_Aint& value, int& flag)
    HERALD_ABI_SERVICE(get_win_integer);

/// See `mpi::type_for_section`. Gives MPI_DATATYPE_NULL for arguments that the call will refuse.
MPI_Datatype describe_section(const mpi::array_section& section, MPI_Count count, MPI_Datatype type)
    HERALD_ABI_SERVICE(describe_section);

void free_section_type(MPI_Datatype made) HERALD_ABI_SERVICE(free_section_type);

/// The copy is written back when it ends, or when a request that it is attached to completes.
std::shared_ptr<mpi::section_copy> stage_section(const mpi::array_section& section, bool is_written)
    HERALD_ABI_SERVICE(stage_section);
void attach_section(MPI_Request request, std::shared_ptr<mpi::section_copy> copy)
    HERALD_ABI_SERVICE(attach_section);

/// What decides the lengths of a collective's arrays.
struct comm_outline {
  int rank = MPI_UNDEFINED;
  int peers = 0;
  int sources = 0;
  int destinations = 0;
};

/// Raises no error for a bad handle, which is left to the call that has it.
comm_outline outline_of(MPI_Comm comm) HERALD_ABI_SERVICE(outline_of);

/// How many error codes this thread's latest spawn has written. Only its root could work that out.
std::size_t spawn_codes_written() HERALD_ABI_SERVICE(spawn_codes_written);

} // namespace herald::abi
