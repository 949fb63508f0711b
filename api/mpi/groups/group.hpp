#pragma once

#include <memory>
#include <span>
#include <vector>

#include "actors/operations/communicator.hpp"
#include "api/mpi/common/failure.hpp"
#include "api/mpi/sessions/session.hpp"

namespace herald::mpi {

/// What an MPI_Group stands for. It never changes.
struct process_group {
  actors::group members;
  int rank;                          ///< This process's place in it, or `MPI_UNDEFINED`.
  std::shared_ptr<session> origin{}; ///< Null in the world model.
};

const process_group& group_of(MPI_Group handle, const char* name = "group");

/// Makes a handle, which the program frees. That of an empty group is `MPI_GROUP_EMPTY`.
MPI_Group new_group(process_group content);

void close_groups();

/// Finds the ranks of peers in a group, each in logarithmic time.
class rank_finder {
public:
  explicit rank_finder(const actors::group& members);

  /// Returns `MPI_UNDEFINED` for one that is no member.
  int operator()(actors::peer_id peer) const;

  /// How many of these are members.
  int count(const actors::group& peers) const;

private:
  std::vector<std::pair<actors::peer_id, int>> sorted_;
};

/// The members that have these ranks, in this order.
actors::group subgroup(const actors::group& whole, std::span<const int> ranks);

actors::group concatenation(const actors::group& first, const actors::group& second);

/// `MPI_IDENT`, `MPI_SIMILAR` or `MPI_UNEQUAL`.
int compare_groups(const actors::group& first, const actors::group& second);

} // namespace herald::mpi
