// Communicators for parts of another, which all of its members make together.

#include "api/mpi/comm_creation/splitting.hpp"

#include "api/mpi/comm_creation/creation_group.hpp"

namespace herald::mpi {

comm_ref split_communicator(const communicator& parent, split_color color, int key) {
  struct split_entry {
    std::uint64_t color;
    std::uint64_t context; ///< Each part takes that of its first member, so no two share one.
    int key;
    int takes_part;
  };
  creation_group everyone(parent.core_comm);
  const std::vector<split_entry> wishes = everyone.gather_all(
      color ? split_entry{*color, everyone.propose_context(), key, 1} : split_entry{0, 0, 0, 0});
  if (!color) {
    everyone.confirm(std::nullopt);
    return nullptr;
  }

  const auto wish_of = [&](int rank) { return wishes[static_cast<std::size_t>(rank)]; };
  std::optional<std::uint64_t> context;
  std::vector<int> local;
  std::vector<int> remote;
  for (int rank = 0; rank < everyone.size(); ++rank) {
    if (wish_of(rank).takes_part == 0 || wish_of(rank).color != *color) continue;
    if (!context) context = wish_of(rank).context;
    (everyone.is_local(rank) ? local : remote).push_back(rank);
  }
  everyone.confirm(context);
  const auto in_order = [&](std::vector<int>& ranks) {
    std::ranges::stable_sort(ranks, {}, [&](int rank) { return wish_of(rank).key; });
    return subgroup(everyone.comm().members, ranks);
  };
  const actors::group own = in_order(local);
  const auto rank = static_cast<int>(std::ranges::find(local, everyone.rank()) - local.begin());
  if (!parent.core_comm.is_inter()) return derive(parent, {own, rank, *context});
  if (remote.empty()) return nullptr;
  return derive(parent, {in_order(remote), rank, *context, own});
}

const process_group& group_within(const communicator& comm, MPI_Group handle) {
  const process_group& part = group_of(handle);
  const int outsiders =
      part.members.size() - rank_finder(comm.core_comm.own_group()).count(part.members);
  if (outsiders != 0) {
    fail(MPI_ERR_GROUP, "group has {} of its {} members outside the group of comm", outsiders,
         part.members.size());
  }
  return part;
}

void Comm_split(MPI_Comm comm, int color, int key, MPI_Comm* newcomm) {
  const communicator& parent = *comm_of(comm);
  MPI_Comm& result = required(newcomm, "newcomm") = MPI_COMM_NULL;
  if (color < 0 && color != MPI_UNDEFINED)
    fail(MPI_ERR_ARG, "color is {}, but must be MPI_UNDEFINED or not negative", color);
  result = handle_or_null(
      split_communicator(parent, color != MPI_UNDEFINED ? split_color(color) : std::nullopt, key));
}

void Comm_create(MPI_Comm comm, MPI_Group group, MPI_Comm* newcomm) {
  const communicator& parent = *comm_of(comm);
  MPI_Comm& result = required(newcomm, "newcomm") = MPI_COMM_NULL;
  const process_group& part = group_within(parent, group);
  // An intracommunicator's ranks may name several groups, and an intercommunicator's sides one
  // each.
  split_color color;
  if (part.rank != MPI_UNDEFINED)
    color = parent.core_comm.is_inter() ? 0 : fingerprint(part.members);
  const comm_ref made = split_communicator(parent, color, part.rank);
  if (made && compare_groups(made->core_comm.own_group(), part.members) != MPI_IDENT) {
    discard_communicator(made->handle);
    fail(MPI_ERR_GROUP, "group is not the same at all of its members");
  }
  result = handle_or_null(made);
}

} // namespace herald::mpi
