#include "api/mpi/topologies/common.hpp"

#include <numeric>

#include "api/mpi/comm_creation/creation_group.hpp"
#include "api/mpi/groups/group.hpp"

namespace herald::mpi {

comm_ref first_ranks_of(const communicator& parent, int size) {
  const std::uint64_t context = creation_group(parent.core_comm).agree_on_context();
  if (parent.core_comm.rank >= size) return nullptr;
  std::vector<int> ranks(static_cast<std::size_t>(size));
  std::iota(ranks.begin(), ranks.end(), 0);
  return derive(parent,
                {subgroup(parent.core_comm.members, ranks), parent.core_comm.rank, context});
}

void give_numbers(std::span<const int> values, int* out, const char* name, int room,
                  const char* room_name) {
  const std::span places =
      sized_array(out, name, std::min(room, static_cast<int>(values.size())), room_name);
  std::ranges::copy(values.first(places.size()), places.begin());
}

void Topo_test(MPI_Comm comm, int* status) {
  const communicator& subject = *comm_of(comm);
  required(status, "status") = subject.shape ? subject.shape->kind : MPI_UNDEFINED;
}

} // namespace herald::mpi
