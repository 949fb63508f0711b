#pragma once

#include <memory>
#include <string>

#include "api/mpi/arguments.hpp"
#include "api/mpi/error_handler.hpp"
#include "api/mpi/handle_table.hpp"
#include "api/mpi/library.hpp"

namespace herald::detail {
struct communicator_state;
} // namespace herald::detail

namespace herald::mpi {

class send_buffer;

struct communicator {
  communicator(actors::communicator members, error_policy policy)
      : team(std::move(members)), errors(std::move(policy)) {}

  int size() const { return team.members.size(); }

  actors::communicator team;
  error_policy errors;
  MPI_Comm handle = MPI_COMM_NULL;
  std::string name;
  actors::schedule plan; ///< Its blocking collectives come one at a time, so they share this.
  std::shared_ptr<send_buffer> buffer;
  std::shared_ptr<detail::communicator_state> cpp_side; ///< Made on first use.
};

/// Requests keep their communicator past MPI_Comm_free. The predefined ones are not counted, so
/// copying a reference to them costs no atomic operation.
using comm_ref = std::shared_ptr<communicator>;

extern comm_ref world;

/// Returns null for a handle that names no communicator.
const comm_ref* find_communicator(MPI_Comm handle);

[[gnu::noinline]] const comm_ref& any_comm_of(MPI_Comm handle, const char* name);

inline const comm_ref& comm_of(MPI_Comm handle, const char* name = "comm") {
  if (handle == MPI_COMM_WORLD && world) [[likely]]
    return world;
  return any_comm_of(handle, name);
}

[[noreturn, gnu::noinline]] void fail_rank(const communicator& comm, int error_class,
                                           const char* name, int rank);

void open_communicators();
void close_communicators();

} // namespace herald::mpi
