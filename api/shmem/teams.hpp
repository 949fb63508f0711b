#pragma once

#include "actors/client/shm_collective/shm_collectives.hpp"
#include "api/shmem/pe.hpp"

namespace herald::shmem {

/// A communicator whose members are PEs. One thread at a time runs its collectives.
class team {
public:
  /// `seed` is the same at all members, and at no other team that has the same ones.
  team(actors::core& runtime, actors::group members, int rank, std::uint64_t seed,
       std::string_view name);

  int size() const { return comm.members.size(); }
  int pe_of(int rank) const { return static_cast<int>(comm.members.peer(rank).index); }

  // Blocking collectives, which fail the call if they fail.

  /// `build` adds the steps to a schedule.
  template <class Build>
  void run(caller it, Build build) {
    plan_.begin(comm);
    build(plan_);
    finish(it, false);
  }

  void sync(caller it, actors::schedule::origin client = actors::schedule::origin::program);
  void allreduce(caller it, const actors::reduction& op, const memory::buffer& input,
                 const memory::buffer& result);

  /// Gives the least and the greatest of each of the members' numbers.
  template <std::size_t Count>
  auto bounds_of(caller it, const std::array<std::uint64_t, Count>& own) {
    std::array<std::pair<std::uint64_t, std::uint64_t>, Count> all;
    for (std::size_t i = 0; i < Count; ++i) all[i] = {~own[i], own[i]};
    keep_greatest(it, memory::buffer::of(all.data(), sizeof all));
    for (auto& each : all) each.first = ~each.first;
    return all;
  }

  const actors::communicator comm;
  shmem_team_config_t config{};

private:
  void keep_greatest(caller it, const memory::buffer& words);
  void finish(caller it, bool is_done);

  actors::core& runtime_;
  actors::schedule plan_;
  actors::shm_collectives in_shared_memory_;
};

/// Fails the call for a handle that names no team.
team& team_of(shmem_team_t handle);

/// Returns SHMEM_TEAM_WORLD, before there is a `running_pe`.
team& open_world_team(actors::core& runtime);
void open_shared_team();
void close_teams();

} // namespace herald::shmem
