#pragma once

#include <memory>
#include <string>

#include "actors/client/shm_collective/shm_collectives.hpp"
#include "api/mpi/attributes/attribute_set.hpp"
#include "api/mpi/common/arguments.hpp"
#include "api/mpi/common/handle_table.hpp"
#include "api/mpi/common/library.hpp"
#include "api/mpi/errors/error_handler.hpp"
#include "api/mpi/info/info.hpp"
#include "api/mpi/sessions/session.hpp"

namespace herald::detail {
struct communicator_state;
} // namespace herald::detail

namespace herald::mpi {

class send_buffer;
struct topology;

struct communicator final : error_owner {
  communicator(actors::communicator members, error_policy errors)
      : error_owner(object_kind::communicator, std::move(errors)), core_comm(std::move(members)) {}

  /// How many ranks a call can address. In an intercommunicator those are the other group's.
  int size() const { return core_comm.members.size(); }

  void* own_handle() const override { return handle; }

  actors::communicator core_comm;
  MPI_Comm handle = MPI_COMM_NULL;
  std::string name;
  actors::schedule plan; ///< Its blocking collectives come one at a time, so they share this.
  actors::schedule::origin serves = {}; ///< For whom its collectives are.
  mutable actors::shm_collectives shm_collectives;
  attribute_set<MPI_Comm> attributes;
  info_object hints; ///< Those that the program has set and Herald knows.
  std::shared_ptr<const topology> shape;
  std::shared_ptr<session> origin; ///< Null in the world model.
  std::shared_ptr<send_buffer> buffer;
  std::shared_ptr<detail::communicator_state> cpp_side; ///< Made on first use.
};

/// Requests keep their communicator past MPI_Comm_free. The predefined ones are not counted, so
/// copying a reference to them costs no atomic operation.
using comm_ref = std::shared_ptr<communicator>;

/// Null outside MPI_Init and MPI_Finalize, and then MPI_COMM_SELF is not valid either.
extern comm_ref world;

/// Returns null for a handle that names no communicator.
const comm_ref* find_communicator(MPI_Comm handle);

/// The world, and those that have been made.
void for_each_communicator(const std::function<void(const comm_ref&)>& visit);

[[gnu::noinline]] const comm_ref& any_comm_of(MPI_Comm handle, const char* name);

inline const comm_ref& comm_of(MPI_Comm handle, const char* name = "comm") {
  if (handle == MPI_COMM_WORLD && world) [[likely]]
    return world;
  return any_comm_of(handle, name);
}

/// These refuse the other kind.
communicator& intracomm_of(MPI_Comm handle, const char* name = "comm");
communicator& intercomm_of(MPI_Comm handle, const char* name = "comm");

/// Makes a communicator with a handle, which the program frees.
const comm_ref& new_communicator(actors::communicator core_comm, error_policy errors,
                                 std::shared_ptr<session> origin);

/// The same for the library's own use. Its wildcard receives outlast the death of another job.
const comm_ref& new_inner_communicator(actors::communicator core_comm, error_policy errors,
                                       std::shared_ptr<session> origin);

/// Makes one for the program, with its parent's error handler and session.
const comm_ref& derive(const communicator& parent, actors::communicator core_comm);

/// Takes back the handle of a communicator that the program has not been given.
void discard_communicator(MPI_Comm handle);

/// Adds those of `given` that apply to communicators.
void adopt_hints(communicator& comm, const info_object& given);

/// The first thing that MPI_Finalize does, since the callbacks may use all of MPI.
void delete_attributes_of_predefined_communicators();

[[noreturn, gnu::noinline]] void fail_rank(const communicator& comm, int error_class,
                                           const char* name, int rank);

void open_communicators();
void close_communicators();

} // namespace herald::mpi
