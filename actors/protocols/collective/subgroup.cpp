#include "actors/protocols/collective/subgroup.hpp"

namespace herald::actors::collective {

subgroup subgroup::by_hosts(schedule& steps, const host_map& hosts) {
  return {steps, &hosts.ranks, 0, hosts.ranks.size(), hosts.place_of(steps.comm().rank)};
}

subgroup subgroup::on_own_host(schedule& steps, const host_map* hosts) {
  const int own = steps.comm().rank;
  if (hosts == nullptr) return {steps, nullptr, own, 1, 0};
  const int host = hosts->host_of(own);
  const int start = hosts->start_of(host);
  return {steps, &hosts->ranks, start, hosts->start_of(host + 1) - start,
          hosts->place_of(own) - start};
}

subgroup subgroup::of_leaders(schedule& steps, const host_map& hosts, int root) {
  subgroup made(steps, &hosts.leaders, 0, hosts.host_count(), hosts.host_of(steps.comm().rank));
  made.roots_member_ = hosts.host_of(root);
  made.root_ = root;
  return made;
}

tiers::tiers(schedule& plan, const host_map& hosts, int root)
    : mates(subgroup::on_own_host(plan, &hosts)), leader(0), top(hosts.host_of(root)) {
  if (hosts.host_of(plan.comm().rank) == top) leader = hosts.place_of(root) - hosts.start_of(top);
  if (mates.rank == leader) leaders.emplace(subgroup::of_leaders(plan, hosts, root));
}

} // namespace herald::actors::collective
