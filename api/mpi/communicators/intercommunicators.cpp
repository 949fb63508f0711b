// Joining two groups, and merging them.

#include "api/mpi/communicators/intercommunicators.hpp"

#include "api/mpi/communicators/communicator.hpp"
#include "api/mpi/communicators/group.hpp"
#include "api/mpi/dynamic/introductions.hpp"

namespace herald::mpi {
namespace {

/// What a leader tells its group. Its result follows, or the error's text.
struct leaders_verdict {
  int error_class;
  int caused_by_peer;
};

/// Returns the context, whether doors have to be opened, and the other group's introduction.
std::string negotiate(const actors::group& local, const leaders_exchange& exchange) {
  const std::string ours = introduce(local);
  const std::string theirs = exchange(ours);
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
  memory::put(news, need_doors(ours, theirs));
  memory::put_list(news, theirs);
  return news;
}

void meet_through_doors(assembly& local, int leader, const leaders_exchange& exchange) {
  std::string trouble;
  const std::string ours = introduce_with_doors(local, trouble);
  const std::string theirs = ask_leader(local, leader, [&] { return exchange(ours); });
  meet(ours + theirs);
  if (need_doors(ours, theirs)) {
    fail(MPI_ERR_OTHER, "the groups need TCP to reach each other, but {}",
         trouble.empty() ? "another process cannot listen"
                         : "this process cannot listen: " + trouble);
  }
}

} // namespace

std::string ask_leader(assembly& local, int leader, const std::function<std::string()>& work) {
  std::string news;
  try {
    const std::string result = local.rank() == leader ? work() : "";
    memory::put(news, leaders_verdict{MPI_SUCCESS, 0});
    memory::put_list(news, result);
  } catch (...) {
    const failure cause = current_failure();
    memory::put(news, leaders_verdict{cause.code, cause.caused_by_peer ? 1 : 0});
    memory::put_list(news, std::string_view(cause.what()));
  }
  news = local.broadcast(std::move(news), leader);
  memory::record_reader reader(news);
  const auto verdict = reader.take<leaders_verdict>();
  const std::string_view text = reader.take_text();
  if (verdict.error_class == MPI_SUCCESS) return std::string(text);
  failure cause(verdict.error_class,
                fmt::format("{}{}", local.rank() == leader ? "" : "at the leader, ", text));
  cause.caused_by_peer = verdict.caused_by_peer != 0;
  throw failure(cause);
}

actors::communicator join_groups(assembly& local, int leader,
                                 const std::function<leaders_exchange()>& reach_other_leader) {
  const actors::group& members = local.team().members;
  leaders_exchange exchange;
  const std::string news = ask_leader(local, leader, [&] {
    exchange = reach_other_leader();
    return negotiate(members, exchange);
  });
  memory::record_reader reader(news);
  const auto context = reader.take<std::uint64_t>();
  if (reader.take<bool>()) meet_through_doors(local, leader, exchange);
  return {meet(reader.take_text()), local.rank(), context, members};
}

leaders_exchange exchange_with(const assembly& local, actors::peer_id other_leader,
                               std::string_view occasion) {
  if (rank_finder(local.team().members)(other_leader) != MPI_UNDEFINED)
    fail(MPI_ERR_RANK, "remote_leader is a member of the local group");
  return [own = local.team().members.peer(local.rank()), other_leader,
          name = fmt::format("leaders of {}", occasion)](const std::string& text) {
    assembly leaders = assembly::of_pair(own, other_leader, name);
    return leaders.pass(text, 1 - leaders.rank(), 1 - leaders.rank());
  };
}

void Intercomm_create(MPI_Comm local_comm, int local_leader, MPI_Comm peer_comm, int remote_leader,
                      int tag, MPI_Comm* newintercomm) {
  const communicator& parent = intracomm_of(local_comm, "local_comm");
  MPI_Comm& result = required(newintercomm, "newintercomm") = MPI_COMM_NULL;
  if (!parent.team.members.contains(local_leader))
    fail_rank(parent, MPI_ERR_RANK, "local_leader", local_leader);
  assembly local(parent.team);
  const auto reach_other_leader = [&] {
    const communicator& bridge = *comm_of(peer_comm, "peer_comm");
    if (!bridge.team.members.contains(remote_leader))
      fail_rank(bridge, MPI_ERR_RANK, "remote_leader", remote_leader);
    if (tag < 0) fail(MPI_ERR_TAG, "tag is {}, but must not be negative", tag);
    return exchange_with(local, bridge.team.members.peer(remote_leader),
                         fmt::format("tag {} on communicator {}", tag, bridge.team.context));
  };
  result = derive(parent, join_groups(local, local_leader, reach_other_leader))->handle;
}

void Intercomm_merge(MPI_Comm intercomm, int high, MPI_Comm* newintracomm) {
  const communicator& parent = intercomm_of(intercomm, "intercomm");
  MPI_Comm& result = required(newintracomm, "newintracomm") = MPI_COMM_NULL;
  assembly both(parent.team);
  const std::vector<int> highs = both.gather_all(high != 0 ? 1 : 0);
  const bool turned = highs.front() > highs.back();
  const bool comes_first = both.is_local(0) != turned;
  const actors::group& local = parent.team.own_group();
  const actors::group& remote = parent.team.members;
  result = derive(parent,
                  {comes_first ? concatenation(local, remote) : concatenation(remote, local),
                   parent.team.rank + (comes_first ? 0 : remote.size()), both.agree_on_context()})
               ->handle;
}

} // namespace herald::mpi
