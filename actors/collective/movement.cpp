// The collectives that only move data.

#include <bit>

#include "actors/collective/algorithms.hpp"

namespace herald::actors::collective {
namespace {

/// How many peers a rank exchanges with at once. More would only crowd the receivers' budgets.
constexpr int window = 16;

int ahead(const schedule& plan, int distance) {
  return (plan.rank() + distance) % plan.size();
}
int behind(const schedule& plan, int distance) {
  return ahead(plan, plan.size() - distance);
}

} // namespace

/// Dissemination: after round k, a rank has heard from the 2^k ranks behind it.
void barrier(schedule& plan) {
  for (int distance = 1; distance < plan.size(); distance *= 2) {
    plan.receive({}, behind(plan, distance));
    plan.send({}, ahead(plan, distance));
    plan.wait();
  }
}

/// A binomial tree, in which the lowest set bit of a rank's distance from the root leads to its
/// parent.
void broadcast(schedule& plan, const buffer& data, int root) {
  const int place = behind(plan, root);
  int reach = static_cast<int>(std::bit_ceil(static_cast<unsigned>(plan.size())));
  if (place != 0) {
    reach = place & -place;
    plan.receive(data, behind(plan, reach));
    plan.wait();
  }
  for (int distance = reach / 2; distance > 0; distance /= 2) {
    if (place + distance < plan.size()) plan.send(data, ahead(plan, distance));
  }
}

void gather(schedule& plan, const own_data& mine, const parts& all, int root) {
  if (plan.rank() != root) return plan.send(mine.value_or(buffer{}), root);
  for (int distance = 1; distance < plan.size(); ++distance) {
    plan.receive(all[ahead(plan, distance)], ahead(plan, distance));
  }
  if (mine) plan.copy(all[root], *mine);
}

void scatter(schedule& plan, const parts& all, const own_data& mine, int root) {
  if (plan.rank() != root) return plan.receive(mine.value_or(buffer{}), root);
  for (int distance = 1; distance < plan.size(); ++distance) {
    plan.send(all[ahead(plan, distance)], ahead(plan, distance));
  }
  if (mine) plan.copy(*mine, all[root]);
}

/// Dissemination again: a rank that holds the 2^k parts from its own backwards passes them on.
/// That takes log(size) rounds and links, and moves each part to each rank once.
void allgather(schedule& plan, const own_data& mine, const parts& all) {
  if (mine) plan.copy(all[plan.rank()], *mine);
  for (int distance = 1; distance < plan.size(); distance *= 2) {
    const int count = std::min(distance, plan.size() - distance);
    for (int i = 0; i < count; ++i)
      plan.receive(all[behind(plan, distance + i)], behind(plan, distance));
    for (int i = 0; i < count; ++i) plan.send(all[behind(plan, i)], ahead(plan, distance));
    plan.wait();
  }
}

void alltoall(schedule& plan, const std::optional<parts>& outgoing, const parts& incoming) {
  if (!outgoing) {
    // In round r each rank swaps with the one whose rank adds up with its own to r.
    const buffer saved = plan.scratch(buffer{nullptr, incoming.first.size});
    for (int round = 0; round < plan.size(); ++round) {
      const int partner = (round + plan.size() - plan.rank()) % plan.size();
      if (partner == plan.rank()) continue;
      plan.copy(saved, incoming[partner]);
      plan.receive(incoming[partner], partner);
      plan.send(saved, partner);
      plan.wait();
    }
    return;
  }
  plan.copy(incoming[plan.rank()], (*outgoing)[plan.rank()]);
  for (int distance = 1; distance < plan.size(); ++distance) {
    plan.receive(incoming[behind(plan, distance)], behind(plan, distance));
    plan.send((*outgoing)[ahead(plan, distance)], ahead(plan, distance));
    if (distance % window == 0) plan.wait();
  }
}

} // namespace herald::actors::collective
