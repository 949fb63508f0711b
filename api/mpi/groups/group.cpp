// Groups and their handles.

#include "api/mpi/groups/group.hpp"

#include "api/mpi/common/arguments.hpp"
#include "api/mpi/common/handle_table.hpp"
#include "api/mpi/common/library.hpp"
#include "api/mpi/errors/boundary.hpp"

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

handle_hold hold(MPI_Group handle) {
  return groups.hold(handle);
}

std::shared_ptr<error_owner> error_owner_of(MPI_Group handle) {
  try {
    if (const std::shared_ptr<session>& origin = group_of(handle).origin) return origin;
  } catch (const failure&) {
    // The handle is what is wrong.
  }
  return error_owner_of(MPI_COMM_NULL);
}

MPI_Group new_group(process_group content) {
  return content.members.size() == 0 ? MPI_GROUP_EMPTY : groups.add(std::move(content)).handle;
}

void close_groups() {
  groups.clear();
}

rank_finder::rank_finder(const actors::group& members) {
  sorted_.reserve(static_cast<std::size_t>(members.size()));
  for (int rank = 0; rank < members.size(); ++rank) sorted_.emplace_back(members.peer(rank), rank);
  std::ranges::sort(sorted_);
}

int rank_finder::operator()(actors::peer_id peer) const {
  const auto found = std::ranges::lower_bound(sorted_, std::pair(peer, 0));
  return found != sorted_.end() && found->first == peer ? found->second : MPI_UNDEFINED;
}

int rank_finder::count(const actors::group& peers) const {
  int members = 0;
  for (int rank = 0; rank < peers.size(); ++rank)
    members += (*this)(peers.peer(rank)) != MPI_UNDEFINED ? 1 : 0;
  return members;
}

actors::group subgroup(const actors::group& whole, std::span<const int> ranks) {
  if (std::ssize(ranks) == whole.size() && std::ranges::is_sorted(ranks)) return whole;
  std::vector<actors::peer_id> members;
  members.reserve(ranks.size());
  for (const int rank : ranks) members.push_back(whole.peer(rank));
  return actors::group(std::move(members));
}

actors::group concatenation(const actors::group& first, const actors::group& second) {
  std::vector<actors::peer_id> members;
  for (const actors::group* part : {&first, &second}) {
    for (int rank = 0; rank < part->size(); ++rank) members.push_back(part->peer(rank));
  }
  return actors::group(std::move(members));
}

int compare_groups(const actors::group& first, const actors::group& second) {
  if (first.size() != second.size()) return MPI_UNEQUAL;
  int same = 0;
  while (same < first.size() && first.peer(same) == second.peer(same)) ++same;
  if (same == first.size()) return MPI_IDENT;
  return rank_finder(first).count(second) == first.size() ? MPI_SIMILAR : MPI_UNEQUAL;
}

void Group_size(MPI_Group group, int* size) {
  required(size, "size") = group_of(group).members.size();
}

void Group_rank(MPI_Group group, int* rank) {
  required(rank, "rank") = group_of(group).rank;
}

void Group_translate_ranks(MPI_Group group1, int n, const int ranks1[], MPI_Group group2,
                           int ranks2[]) {
  const actors::group& from = group_of(group1, "group1").members;
  const rank_finder rank_of(group_of(group2, "group2").members);
  const std::span given = sized_array(ranks1, "ranks1", n, "n");
  const std::span results = sized_array(ranks2, "ranks2", n, "n");
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (given[i] != MPI_PROC_NULL && !from.contains(given[i]))
      fail(MPI_ERR_RANK, "ranks1[{}] is {}, but group1 has {} ranks", i, given[i], from.size());
    results[i] = given[i] == MPI_PROC_NULL ? MPI_PROC_NULL : rank_of(from.peer(given[i]));
  }
}

void Group_compare(MPI_Group group1, MPI_Group group2, int* result) {
  required(result, "result") =
      compare_groups(group_of(group1, "group1").members, group_of(group2, "group2").members);
}

void Group_free(MPI_Group* group) {
  MPI_Group& handle = required(group, "group");
  group_of(handle);
  if (handle != MPI_GROUP_EMPTY && !groups.remove(handle))
    fail(MPI_ERR_GROUP, "group has been freed");
  handle = MPI_GROUP_NULL;
}

} // namespace herald::mpi
