// Groups and their handles.

#include "api/mpi/communicators/group.hpp"

#include "api/mpi/communicators/communicator.hpp"

namespace herald::mpi {
namespace {

constinit handle_table<MPI_Group, process_group> groups;

} // namespace

const process_group& group_of(MPI_Group handle, const char* name) {
  core();
  static const process_group empty{actors::group(0), MPI_UNDEFINED};
  const process_group* found = handle == MPI_GROUP_EMPTY ? &empty : groups.find(handle);
  if (found == nullptr)
    fail_handle(MPI_ERR_GROUP, name, handle == MPI_GROUP_NULL, "MPI_GROUP_NULL");
  return *found;
}

MPI_Group new_group(process_group content) {
  return content.members.size() == 0 ? MPI_GROUP_EMPTY : groups.add(std::move(content)).handle;
}

void close_groups() {
  groups.clear();
}

void Comm_group(MPI_Comm comm, MPI_Group* group) {
  const communicator& whole = *comm_of(comm);
  MPI_Group& result = required(group, "group");
  result = new_group({whole.team.own_group(), whole.team.rank, whole.origin});
}

void Group_size(MPI_Group group, int* size) {
  required(size, "size") = group_of(group).members.size();
}

void Group_rank(MPI_Group group, int* rank) {
  required(rank, "rank") = group_of(group).rank;
}

void Group_free(MPI_Group* group) {
  MPI_Group& handle = required(group, "group");
  group_of(handle);
  if (handle != MPI_GROUP_EMPTY) groups.remove(handle);
  handle = MPI_GROUP_NULL;
}

} // namespace herald::mpi
