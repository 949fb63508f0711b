// Joining two groups, and merging them.

#include "api/mpi/comm_creation/intercommunicators.hpp"

#include "api/mpi/comm_creation/group_addresses.hpp"
#include "api/mpi/comm_creation/key_privacy.hpp"
#include "api/mpi/communicators/communicator.hpp"
#include "api/mpi/groups/group.hpp"

namespace herald::mpi {
namespace {

/// What a leader tells its group. Its result follows, or the error's text.
struct leader_status {
  int error_class;
  int caused_by_peer;
};

/// Returns the context, whether listeners have to be opened, and the other group's introduction if
/// that needs no keys. `theirs` gets the whole of it.
std::string negotiate(const actors::group& local, const leaders_exchange& exchange,
                      std::string& theirs) {
  const std::string ours = introduce(local);
  theirs = exchange(ours);
  const actors::group remote = meet(theirs);
  if (rank_finder(local).count(remote) != 0)
    fail(MPI_ERR_GROUP, "the local and the remote group have members in common");
  // Either leader's context would do, so neither needs to be the senior.
  const std::uint64_t own = core().new_context_for(concatenation(local, remote));
  std::string proposal;
  memory::put(proposal, own);
  const auto other = memory::record_reader(exchange(proposal)).take<std::uint64_t>();
  std::string news;
  memory::put(news, std::min(own, other));
  memory::put(news, need_listeners(ours, theirs));
  memory::put_list(news, introduction_within_one_job(ours, theirs));
  return news;
}

void meet_through_listeners(creation_group& local, int leader, const leaders_exchange& exchange,
                            const transport::secret_key& key) {
  std::string trouble;
  const std::string ours = introduce_with_listeners(local, key, trouble);
  const std::string theirs =
      unsealed(key, ask_leader(local, leader, [&] { return key.seal(exchange(ours)); }));
  meet(ours + theirs);
  if (need_listeners(ours, theirs)) {
    fail(MPI_ERR_OTHER, "the groups need TCP to reach each other, but {}",
         trouble.empty() ? "another process cannot listen"
                         : "this process cannot listen: " + trouble);
  }
}

} // namespace

std::string ask_leader(creation_group& local, int leader,
                       const std::function<std::string()>& work) {
  std::string news;
  try {
    const std::string result = local.rank() == leader ? work() : "";
    memory::put(news, leader_status{MPI_SUCCESS, 0});
    memory::put_list(news, result);
  } catch (...) {
    const failure cause = current_failure();
    memory::put(news, leader_status{cause.code, cause.caused_by_peer ? 1 : 0});
    memory::put_list(news, std::string_view(cause.what()));
  }
  news = local.broadcast(std::move(news), leader);
  memory::record_reader reader(news);
  const auto status = reader.take<leader_status>();
  const std::string_view text = reader.take_text();
  if (status.error_class == MPI_SUCCESS) return std::string(text);
  failure cause(status.error_class,
                fmt::format("{}{}", local.rank() == leader ? "" : "at the leader, ", text));
  cause.caused_by_peer = status.caused_by_peer != 0;
  throw failure(cause);
}

actors::communicator join_groups(creation_group& local, int leader,
                                 const std::function<leaders_exchange()>& reach_other_leader) {
  const actors::group& members = local.comm().members;
  leaders_exchange exchange;
  std::string theirs;
  const std::string news = ask_leader(local, leader, [&] {
    exchange = seal_exchange(reach_other_leader());
    return negotiate(members, exchange, theirs);
  });
  memory::record_reader reader(news);
  const auto context = reader.take<std::uint64_t>();
  const bool needs_listeners = reader.take<bool>();
  if (const std::string_view names = reader.take_text(); !names.empty())
    return {meet(names), local.rank(), context, members};
  const transport::secret_key key = share_key(local, leader);
  theirs = unsealed(key, local.broadcast(key.seal(theirs), leader));
  if (needs_listeners) meet_through_listeners(local, leader, exchange, key);
  return {meet(theirs), local.rank(), context, members};
}

leaders_exchange exchange_with(const creation_group& local, actors::peer_id other_leader,
                               std::string_view occasion,
                               std::function<void(const creation_group&)> prepare) {
  if (rank_finder(local.comm().members)(other_leader) != MPI_UNDEFINED)
    fail(MPI_ERR_RANK, "remote_leader is a member of the local group");
  return [own = local.comm().members.peer(local.rank()), other_leader, prepare = std::move(prepare),
          name = fmt::format("leaders of {}", occasion)](const std::string& text) {
    creation_group leaders = creation_group::of_pair(own, other_leader, name);
    prepare(leaders);
    return leaders.pass(text, 1 - leaders.rank(), 1 - leaders.rank());
  };
}

void Intercomm_create(MPI_Comm local_comm, int local_leader, MPI_Comm peer_comm, int remote_leader,
                      int tag, MPI_Comm* newintercomm) {
  const communicator& parent = intracomm_of(local_comm, "local_comm");
  MPI_Comm& result = required(newintercomm, "newintercomm") = MPI_COMM_NULL;
  if (!parent.core_comm.members.contains(local_leader))
    fail_rank(parent, MPI_ERR_RANK, "local_leader", local_leader);
  creation_group local(parent.core_comm);
  const auto reach_other_leader = [&] {
    const communicator& bridge = *comm_of(peer_comm, "peer_comm");
    if (!bridge.core_comm.members.contains(remote_leader))
      fail_rank(bridge, MPI_ERR_RANK, "remote_leader", remote_leader);
    if (tag < 0) fail(MPI_ERR_TAG, "tag is {}, but must not be negative", tag);
    return exchange_with(local, bridge.core_comm.members.peer(remote_leader),
                         fmt::format("tag {} on communicator {}", tag, bridge.core_comm.context),
                         [core_comm = bridge.core_comm](const creation_group& leaders) {
                           leaders.end_with(core_comm);
                         });
  };
  result = derive(parent, join_groups(local, local_leader, reach_other_leader))->handle;
}

void Intercomm_merge(MPI_Comm intercomm, int high, MPI_Comm* newintracomm) {
  const communicator& parent = intercomm_of(intercomm, "intercomm");
  MPI_Comm& result = required(newintracomm, "newintracomm") = MPI_COMM_NULL;
  creation_group both(parent.core_comm);
  const std::vector<int> highs = both.gather_all(high != 0 ? 1 : 0);
  const bool turned = highs.front() > highs.back();
  const bool comes_first = both.is_local(0) != turned;
  const actors::group& local = parent.core_comm.own_group();
  const actors::group& remote = parent.core_comm.members;
  result =
      derive(parent,
             {comes_first ? concatenation(local, remote) : concatenation(remote, local),
              parent.core_comm.rank + (comes_first ? 0 : remote.size()), both.agree_on_context()})
          ->handle;
}

} // namespace herald::mpi
