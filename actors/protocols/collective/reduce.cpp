// Reductions whose result goes to one rank, or in parts to all.

#include "actors/protocols/collective/subgroup.hpp"

namespace herald::actors::collective {
namespace {

/// From this much for each rank on, sharing out the work matters more than taking fewer rounds.
constexpr std::size_t min_reduced_slice_bytes = 16 << 10;
constexpr std::size_t min_reduced_part_bytes = 1 << 10;

/// Up to this size it is cheaper for all ranks to work out all parts than to scatter them.
constexpr std::size_t max_shared_sum_bytes = 2 << 10;

/// A binomial tree in which each rank combines a run of ranks that starts with its own. If order
/// matters the tree is rooted at rank 0, which passes the result on.
void reduce_by_tree(const subgroup& ranks, const buffer& input, const buffer& result, int root) {
  schedule& plan = ranks.plan;
  const int top = plan.op().commutative ? root : 0;
  const int place = ranks.behind(top);
  buffer partial = input;
  std::array<buffer, 2> spares;
  int distance = 1;
  for (std::size_t child = 0; distance < ranks.size && (place & distance) == 0; distance *= 2) {
    if (place + distance >= ranks.size) continue;
    buffer& incoming = spares[child % 2];
    if (place == 0 && top == root && 2 * distance >= ranks.size && result.base != input.base) {
      incoming = result; // The last sum then needs no copying.
    } else if (child++ < spares.size()) {
      incoming = plan.scratch().like(input);
    }
    ranks.receive(incoming, ranks.ahead(distance));
    plan.combine(partial, incoming);
    partial = incoming;
  }
  if (place != 0) {
    ranks.send(partial, ranks.behind(distance));
  } else if (top != root) {
    ranks.send(partial, root);
  } else {
    plan.copy(result, partial);
  }
  if (ranks.rank == root && top != root) {
    plan.wait();
    ranks.receive(result, top);
  }
}

/// Each rank gets its part straight from every other: first from those below it, downwards, and
/// then from those above it, downwards again. If order matters, these make a second sum.
template <class PartOf>
void reduce_by_pairs(const subgroup& ranks, PartOf part_of, const buffer& result) {
  schedule& plan = ranks.plan;
  const buffer incoming = plan.scratch().like(result);
  buffer sum = result;
  plan.copy(sum, part_of(ranks.rank));
  for (int distance = 1; distance < ranks.size; ++distance) {
    const bool begins_sum = !plan.op().commutative && distance == ranks.rank + 1;
    if (begins_sum) sum = plan.scratch().like(result);
    ranks.send(part_of(ranks.ahead(distance)), ranks.ahead(distance));
    ranks.receive(begins_sum ? sum : incoming, ranks.behind(distance));
    begins_sum ? plan.wait() : plan.combine(incoming, sum);
  }
  if (sum.base == result.base) return;
  plan.combine(result, sum);
  plan.copy(result, sum);
}

/// Each rank reduces one slice, and the root gathers those.
void reduce_by_slices(const subgroup& ranks, const buffer& input, const buffer& result, int root) {
  schedule& plan = ranks.plan;
  const auto part_of = [&](int rank) { return elements(plan, input).slice(rank, ranks.size); };
  if (ranks.rank != root) {
    const buffer mine = plan.scratch().like(part_of(ranks.rank));
    reduce_by_pairs(ranks, part_of, mine);
    return ranks.send(mine, root);
  }
  const elements sums(plan, result);
  reduce_by_pairs(ranks, part_of, sums.slice(root, ranks.size));
  for (int distance = 1; distance < ranks.size; pace(plan, distance++))
    ranks.receive(sums.slice(ranks.ahead(distance), ranks.size), ranks.ahead(distance));
}

/// The same cuts in another array.
parts cut_like(schedule& plan, const parts& model, int count, const buffer& whole) {
  if (model.are_equal()) return {{whole.base, model.first.size, model.first.shape}, model.stride};
  const std::span<buffer> list = plan.scratch().array<buffer>(count);
  for (int rank = 0; buffer& each : list) {
    each = model[rank++];
    each.base = memory::displaced(whole.base, each.base - model[0].base);
  }
  return parts::of(list);
}

} // namespace

void reduce_in(const subgroup& ranks, const buffer& input, const buffer& result, int root) {
  const auto size = static_cast<std::size_t>(ranks.size);
  const bool sliced = size > 2 && input.size >= min_reduced_slice_bytes * size &&
                      elements(ranks.plan, input).count() >= size;
  (sliced ? reduce_by_slices : reduce_by_tree)(ranks, input, result, root);
  ranks.plan.wait();
}

void reduce_at_home(schedule& plan, const buffer& input, const buffer& result, int root) {
  const host_map* hosts = hosts_to_reduce_by(plan);
  if (hosts == nullptr) return reduce_in(subgroup(plan), input, result, root);
  const tiers levels(plan, *hosts, root);
  const buffer sum =
      levels.leaders && plan.comm().rank != root ? plan.scratch().like(input) : result;
  reduce_in(levels.mates, input, sum, levels.leader);
  if (levels.leaders) reduce_in(*levels.leaders, sum, result, levels.top);
}

void reduce_across(schedule& plan, const buffer& input, const buffer& result) {
  if (plan.comm().rank != 0) return reduce_at_home(plan, input, {}, 0);
  const buffer sum = plan.scratch().like(input);
  reduce_at_home(plan, input, sum, 0);
  plan.send(sum, 0);
  plan.receive(result, 0);
}

void reduce(schedule& plan, const own_data& input, const buffer& result, int root) {
  const buffer mine = input.value_or(result);
  plan.open(kind::reduce, mine.size, common_root(plan, root));
  if (!plan.comm().is_inter()) return reduce_at_home(plan, mine, result, root);
  if (root == root_is_here) return plan.receive(result, 0);
  if (root == root_is_beside) return;
  const bool leads = plan.comm().rank == 0;
  const buffer sum = leads ? plan.scratch().like(mine) : buffer{};
  reduce_at_home(plan, mine, sum, 0);
  if (leads) plan.send(sum, root);
}

void reduce_scatter(schedule& plan, const parts& input, const buffer& result) {
  const subgroup ranks(plan);
  const buffer whole{input[0].base, input.bytes_in(ranks.size), input[0].shape};
  plan.open(kind::reduce_scatter, whole.size);
  if (!plan.comm().is_inter() &&
      whole.size >= min_reduced_part_bytes * static_cast<std::size_t>(ranks.size)) {
    const buffer sum = whole.base == result.base ? plan.scratch().like(result) : result;
    reduce_by_pairs(ranks, [&](int rank) { return input[rank]; }, sum);
    return plan.copy(result, sum);
  }
  if (!plan.comm().is_inter() && !plan.comm().hosts && whole.size <= max_shared_sum_bytes) {
    const buffer sum = plan.scratch().like(whole);
    allreduce_in(ranks, whole, sum);
    plan.wait();
    return plan.copy(result, cut_like(plan, input, ranks.size, sum)[ranks.rank]);
  }
  const buffer sum = ranks.rank == 0 ? plan.scratch().like(whole) : buffer{};
  plan.comm().is_inter() ? reduce_across(plan, whole, sum) : reduce_at_home(plan, whole, sum, 0);
  const parts sums = ranks.rank == 0 ? cut_like(plan, input, ranks.size, sum) : parts{};
  scatter_at_home(plan, sums, result, 0, input.are_equal());
}

} // namespace herald::actors::collective
