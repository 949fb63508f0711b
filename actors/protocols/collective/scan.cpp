// Prefix reductions, by recursive doubling: after round k, a rank has combined the 2^k ranks that
// end with itself.

#include "actors/protocols/collective/subgroup.hpp"

namespace herald::actors::collective {

void scan(schedule& plan, const own_data& input, const buffer& result) {
  plan.open(kind::scan, result.size);
  const subgroup ranks(plan);
  const buffer incoming = ranks.rank != 0 ? plan.scratch().like(result) : buffer{};
  if (input) plan.copy(result, *input);
  for (int distance = 1; distance < ranks.size; distance *= 2) {
    if (ranks.rank + distance < ranks.size) ranks.send(result, ranks.rank + distance);
    if (ranks.rank < distance) continue;
    ranks.receive(incoming, ranks.rank - distance);
    plan.combine(incoming, result);
  }
}

/// `result` gathers the same runs as `partial`, but for this rank's own input.
void exclusive_scan(schedule& plan, const own_data& input, const buffer& result) {
  plan.open(kind::exclusive_scan, input.value_or(result).size);
  const subgroup ranks(plan);
  const buffer mine = input.value_or(result);
  const buffer partial = ranks.rank != 0 ? plan.scratch().like(mine) : mine;
  const buffer spare = ranks.rank > 1 ? plan.scratch().like(mine) : buffer{};
  plan.copy(partial, mine);
  for (int distance = 1; distance < ranks.size; distance *= 2) {
    if (ranks.rank + distance < ranks.size) ranks.send(partial, ranks.rank + distance);
    if (ranks.rank < distance) continue;
    const buffer& incoming = distance == 1 ? result : spare;
    ranks.receive(incoming, ranks.rank - distance);
    if (distance != 1) plan.combine(incoming, result);
    if (ranks.rank + 2 * distance < ranks.size) plan.combine(incoming, partial);
  }
}

} // namespace herald::actors::collective
