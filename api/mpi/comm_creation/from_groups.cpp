// Communicators that only their own members make.

#include "api/mpi/comm_creation/intercommunicators.hpp"
#include "api/mpi/comm_creation/splitting.hpp"
#include "api/mpi/common/late_ranks.hpp"

namespace herald::mpi {
namespace {

actors::communicator begin_round(const process_group& group, std::string_view occasion,
                                 const communicator* parent = nullptr) {
  creation_group members(group.members, group.rank, occasion);
  if (parent != nullptr) members.end_with(parent->core_comm);
  return {group.members, group.rank, members.agree_on_context()};
}

std::string occasion_of(const char* stringtag) {
  const std::string_view text(&required(stringtag, "stringtag"));
  if (text.size() > MPI_MAX_STRINGTAG_LEN) {
    fail(MPI_ERR_ARG, "stringtag has {} characters, but may have {}", text.size(),
         MPI_MAX_STRINGTAG_LEN);
  }
  return fmt::format("stringtag {}", text);
}

const process_group& group_with_caller(MPI_Group handle, const char* name) {
  const process_group& group = group_of(handle, name);
  if (group.rank == MPI_UNDEFINED) fail(MPI_ERR_GROUP, "{} does not hold this process", name);
  return group;
}

/// With no parent, errors go to the handler that is meant for the new communicator.
template <class Body>
void under_new_handler(MPI_Errhandler errhandler, Body body) {
  const actors::communicator placeholder = core().self();
  const error_policy errors = policy_for(object_kind::communicator, errhandler);
  try {
    body(errors);
  } catch (...) {
    failure cause = current_failure();
    cause.concerns = std::make_shared<communicator>(placeholder, errors);
    throw failure(cause);
  }
}

} // namespace

void Comm_create_group(MPI_Comm comm, MPI_Group group, int tag, MPI_Comm* newcomm) {
  const communicator& parent = intracomm_of(comm);
  MPI_Comm& result = required(newcomm, "newcomm") = MPI_COMM_NULL;
  const process_group& part = group_within(parent, group);
  if (tag < 0) fail(MPI_ERR_TAG, "tag is {}, but must not be negative", tag);
  if (part.rank == MPI_UNDEFINED) return;
  const std::string occasion =
      fmt::format("tag {} on communicator {}", tag, parent.core_comm.context);
  result = derive(parent, begin_round(part, occasion, &parent))->handle;
}

void Comm_create_from_group(MPI_Group group, const char* stringtag, MPI_Info info,
                            MPI_Errhandler errhandler, MPI_Comm* newcomm) {
  under_new_handler(errhandler, [&](const error_policy& errors) {
    MPI_Comm& result = required(newcomm, "newcomm") = MPI_COMM_NULL;
    const std::string occasion = occasion_of(stringtag);
    const info_object hints = hints_in(info);
    if (group == MPI_GROUP_EMPTY) return;
    const process_group& members = group_with_caller(group, "group");
    if (members.members.size() > 1) await_late_ranks();
    const comm_ref& made = new_communicator(begin_round(members, occasion), errors, members.origin);
    adopt_hints(*made, hints);
    result = made->handle;
  });
}

void Intercomm_create_from_groups(MPI_Group local_group, int local_leader, MPI_Group remote_group,
                                  int remote_leader, const char* stringtag, MPI_Info info,
                                  MPI_Errhandler errhandler, MPI_Comm* newintercomm) {
  under_new_handler(errhandler, [&](const error_policy& errors) {
    MPI_Comm& result = required(newintercomm, "newintercomm") = MPI_COMM_NULL;
    const std::string occasion = occasion_of(stringtag);
    const info_object hints = hints_in(info);
    if (local_group == MPI_GROUP_EMPTY || remote_group == MPI_GROUP_EMPTY) return;
    await_late_ranks();
    const auto leader_of = [](const process_group& group, int rank, const char* side) {
      if (!group.members.contains(rank)) {
        fail(MPI_ERR_RANK, "{0}_leader is {1}, but {0}_group has {2} ranks", side, rank,
             group.members.size());
      }
      return group.members.peer(rank);
    };
    const process_group& own = group_with_caller(local_group, "local_group");
    leader_of(own, local_leader, "local");
    creation_group local(own.members, own.rank, "one side of " + occasion);
    try {
      // The leader may have left on hearing of a death in the other group, and never come.
      local.represent(group_of(remote_group, "remote_group").members);
    } catch (const failure&) {
      // Only the leader has to pass that group.
    }
    const auto reach_other_leader = [&] {
      const process_group& remote = group_of(remote_group, "remote_group");
      // A meeting that has failed leaves messages, which one of other groups must not receive.
      const std::string name = fmt::format("{} for groups {:x}", occasion,
                                           fingerprint(own.members) ^ fingerprint(remote.members));
      return exchange_with(local, leader_of(remote, remote_leader, "remote"), name,
                           [both = concatenation(own.members, remote.members)](
                               const creation_group& leaders) { leaders.represent(both); });
    };
    const comm_ref& made =
        new_communicator(join_groups(local, local_leader, reach_other_leader), errors, own.origin);
    adopt_hints(*made, hints);
    result = made->handle;
  });
}

} // namespace herald::mpi
