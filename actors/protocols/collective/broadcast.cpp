// Broadcast and barrier.

#include <bit>

#include "actors/protocols/collective/subgroup.hpp"

namespace herald::actors::collective {
namespace {

/// A tree's root sends all the data once for each level, and that of a ring twice in all.
constexpr int min_ranks_to_scatter = 5;
constexpr std::size_t min_scattered_piece_bytes = 32 << 10;

/// A binomial tree, in which the lowest set bit of a rank's distance from the root leads to its
/// parent.
void broadcast_by_tree(const subgroup& ranks, const buffer& data, int root) {
  const fit room = ranks.plan.fit_in({kind::broadcast});
  const int place = ranks.behind(root);
  int reach = static_cast<int>(std::bit_ceil(static_cast<unsigned>(ranks.size)));
  if (place != 0) {
    reach = place & -place;
    ranks.receive(data, ranks.behind(reach), room);
    ranks.plan.wait();
  }
  for (int distance = reach / 2; distance > 0; distance /= 2) {
    if (place + distance < ranks.size) ranks.send(data, ranks.ahead(distance), room);
  }
}

/// The root gives each rank a piece, and the pieces go round a ring. They are cut from the packed
/// bytes, since the ranks' elements may differ.
void broadcast_by_pieces(const subgroup& ranks, const buffer& data, int root) {
  schedule& plan = ranks.plan;
  const buffer packed = data.contiguous() ? data : plan.scratch().bytes(data.size);
  const auto piece = [&](int owner) {
    const std::size_t start = elements::edge_of(data.size, owner, ranks.size);
    return buffer{packed.base + start, elements::edge_of(data.size, owner + 1, ranks.size) - start};
  };
  const bool is_root = ranks.rank == root;
  if (is_root) {
    plan.copy(packed, data);
    for (int distance = 1; distance < ranks.size; pace(plan, distance++))
      ranks.send(piece(ranks.ahead(distance)), ranks.ahead(distance));
  } else {
    ranks.receive(piece(ranks.rank), root);
  }
  for (int round = 0; round < ranks.size - 1; ++round) {
    plan.wait();
    if (!is_root) ranks.receive(piece(ranks.behind(round + 1)), ranks.behind(1));
    if (ranks.ahead(1) != root) ranks.send(piece(ranks.behind(round)), ranks.ahead(1));
  }
  plan.wait();
  if (!is_root) plan.copy(data, packed);
}

} // namespace

void broadcast_in(const subgroup& ranks, const buffer& data, int root) {
  ranks.plan.wait();
  if (ranks.size >= min_ranks_to_scatter &&
      data.size >= min_scattered_piece_bytes * static_cast<std::size_t>(ranks.size))
    return broadcast_by_pieces(ranks, data, root);
  broadcast_by_tree(ranks, data, root);
}

void broadcast_at_home(schedule& plan, const buffer& data, int root) {
  const host_map* hosts = plan.comm().hosts.get();
  if (hosts == nullptr) return broadcast_in(subgroup(plan), data, root);
  const tiers levels(plan, *hosts, root);
  if (levels.leaders) broadcast_in(*levels.leaders, data, levels.top);
  broadcast_in(levels.mates, data, levels.leader);
}

void broadcast(schedule& plan, const buffer& data, int root) {
  plan.open(kind::broadcast, data.size, common_root(plan, root));
  if (!plan.comm().is_inter()) return broadcast_at_home(plan, data, root);
  if (root == root_is_here) return plan.send(data, 0, fit::whole_part);
  if (root == root_is_beside) return;
  if (plan.comm().rank == 0) plan.receive(data, root, fit::whole_part);
  broadcast_at_home(plan, data, 0);
}

/// Dissemination: after round k, a rank has heard from the 2^k ranks behind it.
void barrier_in(const subgroup& ranks) {
  for (int distance = 1; distance < ranks.size; distance *= 2) {
    ranks.send({}, ranks.ahead(distance));
    ranks.receive({}, ranks.behind(distance));
    ranks.plan.wait();
  }
}

/// Where there are leaders, a reduction of nothing tells them that their ranks have come.
void barrier(schedule& plan) {
  plan.open(kind::barrier);
  if (plan.comm().is_inter()) {
    reduce_across(plan, {}, {});
    return broadcast_at_home(plan, {}, 0);
  }
  const host_map* hosts = plan.comm().hosts.get();
  if (hosts == nullptr) return barrier_in(subgroup(plan));
  const tiers levels(plan, *hosts, 0);
  reduce_in(levels.mates, {}, {}, levels.leader);
  if (levels.leaders) barrier_in(*levels.leaders);
  broadcast_in(levels.mates, {}, levels.leader);
}

} // namespace herald::actors::collective
