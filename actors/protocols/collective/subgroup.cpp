#include "actors/protocols/collective/subgroup.hpp"

namespace herald::actors::collective {

tiers::tiers(schedule& plan, const host_map& hosts, int root)
    : mates(plan, hosts.ranks_on(hosts.host_of(plan.comm().rank))),
      leader(0),
      top(hosts.host_of(root)) {
  if (hosts.host_of(plan.comm().rank) == top) {
    while (mates.name_of(leader) != root) ++leader;
  }
  if (mates.rank != leader) return;
  const std::span<int> ranks = plan.scratch().array<int>(hosts.host_count());
  for (int host = 0; int& each : ranks) {
    each = host == top ? root : hosts.ranks_on(host).front();
    ++host;
  }
  leaders.emplace(plan, ranks);
}

} // namespace herald::actors::collective
