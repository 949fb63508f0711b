// Groups that are made from other groups.

#include "api/mpi/common/arguments.hpp"
#include "api/mpi/groups/group.hpp"
#include "api/mpi/sessions/process_sets.hpp"

namespace herald::mpi {
namespace {

/// Distinct ranks of one group, in the order in which a call names them.
class rank_choice {
public:
  explicit rank_choice(const process_group& whole)
      : whole_(whole), chosen_(static_cast<std::size_t>(whole.members.size())) {}

  /// `name` and `index` say which argument names the rank.
  void add(std::int64_t rank, const char* name, std::size_t index) {
    if (rank < 0 || rank >= whole_.members.size()) {
      fail(MPI_ERR_RANK, "{}[{}] names rank {}, but group has {} ranks", name, index, rank,
           whole_.members.size());
    }
    if (chosen_[static_cast<std::size_t>(rank)])
      fail(MPI_ERR_RANK, "{}[{}] names rank {} a second time", name, index, rank);
    chosen_[static_cast<std::size_t>(rank)] = true;
    order_.push_back(static_cast<int>(rank));
  }

  process_group included() const { return part(order_); }

  process_group excluded() const {
    std::vector<int> rest;
    for (std::size_t rank = 0; rank < chosen_.size(); ++rank) {
      if (!chosen_[rank]) rest.push_back(static_cast<int>(rank));
    }
    return part(rest);
  }

private:
  process_group part(const std::vector<int>& ranks) const {
    const auto own = std::ranges::find(ranks, whole_.rank);
    return {subgroup(whole_.members, ranks),
            own != ranks.end() ? static_cast<int>(own - ranks.begin()) : MPI_UNDEFINED,
            whole_.origin};
  }

  const process_group& whole_;
  std::vector<bool> chosen_;
  std::vector<int> order_;
};

rank_choice choose_listed(MPI_Group group, int n, const int ranks[]) {
  rank_choice choice(group_of(group));
  std::size_t index = 0;
  for (const int rank : sized_array(ranks, "ranks", n, "n")) choice.add(rank, "ranks", index++);
  return choice;
}

rank_choice choose_ranges(MPI_Group group, int n, int ranges[][3]) {
  rank_choice choice(group_of(group));
  std::size_t index = 0;
  for (const auto& [first, last, stride] : sized_array(ranges, "ranges", n, "n")) {
    if (stride == 0 || (stride > 0 ? first > last : first < last)) {
      fail(MPI_ERR_ARG, "ranges[{}] has the stride {}, which does not lead from {} to {}", index,
           stride, first, last);
    }
    for (std::int64_t rank = first; stride > 0 ? rank <= last : rank >= last; rank += stride)
      choice.add(rank, "ranges", index);
    ++index;
  }
  return choice;
}

/// The members of `whole` that `other` has too.
rank_choice choose_common(const process_group& whole, const process_group& other) {
  const rank_finder rank_in_other(other.members);
  rank_choice choice(whole);
  for (int rank = 0; rank < whole.members.size(); ++rank) {
    if (rank_in_other(whole.members.peer(rank)) != MPI_UNDEFINED) choice.add(rank, "", 0);
  }
  return choice;
}

} // namespace

void Group_incl(MPI_Group group, int n, const int ranks[], MPI_Group* newgroup) {
  MPI_Group& result = required(newgroup, "newgroup");
  result = new_group(choose_listed(group, n, ranks).included());
}

void Group_excl(MPI_Group group, int n, const int ranks[], MPI_Group* newgroup) {
  MPI_Group& result = required(newgroup, "newgroup");
  result = new_group(choose_listed(group, n, ranks).excluded());
}

void Group_range_incl(MPI_Group group, int n, int ranges[][3], MPI_Group* newgroup) {
  MPI_Group& result = required(newgroup, "newgroup");
  result = new_group(choose_ranges(group, n, ranges).included());
}

void Group_range_excl(MPI_Group group, int n, int ranges[][3], MPI_Group* newgroup) {
  MPI_Group& result = required(newgroup, "newgroup");
  result = new_group(choose_ranges(group, n, ranges).excluded());
}

void Group_intersection(MPI_Group group1, MPI_Group group2, MPI_Group* newgroup) {
  MPI_Group& result = required(newgroup, "newgroup");
  result =
      new_group(choose_common(group_of(group1, "group1"), group_of(group2, "group2")).included());
}

void Group_difference(MPI_Group group1, MPI_Group group2, MPI_Group* newgroup) {
  MPI_Group& result = required(newgroup, "newgroup");
  result =
      new_group(choose_common(group_of(group1, "group1"), group_of(group2, "group2")).excluded());
}

void Group_union(MPI_Group group1, MPI_Group group2, MPI_Group* newgroup) {
  MPI_Group& result = required(newgroup, "newgroup");
  const process_group& first = group_of(group1, "group1");
  const process_group rest = choose_common(group_of(group2, "group2"), first).excluded();
  result = new_group({concatenation(first.members, rest.members),
                      rest.rank != MPI_UNDEFINED ? first.members.size() + rest.rank : first.rank,
                      first.origin ? first.origin : rest.origin});
}

void Group_from_session_pset(MPI_Session session, const char* pset_name, MPI_Group* newgroup) {
  MPI_Group& result = required(newgroup, "newgroup") = MPI_GROUP_NULL;
  const actors::communicator found = process_set_of(session, pset_name);
  result = new_group({found.members, found.rank, session_of(session)});
}

} // namespace herald::mpi
