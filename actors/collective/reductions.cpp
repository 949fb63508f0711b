// The collectives that combine data.

#include <bit>

#include "actors/collective/algorithms.hpp"

namespace herald::actors::collective {
namespace {

/// From this size on, moving less data matters more than taking fewer rounds.
constexpr std::size_t ring_bytes = 64 << 10;

/// Recursive doubling. Both partners compute `lower op higher`, so they get the same bits.
/// With a size that is no power of two, the first ranks pair up and one of each pair sits out.
void allreduce_by_doubling(schedule& plan, const own_data& input, const buffer& result) {
  const int rank = plan.rank();
  const int players = static_cast<int>(std::bit_floor(static_cast<unsigned>(plan.size())));
  const int pairs = plan.size() - players;
  const bool paired = rank < 2 * pairs;
  if (paired && rank % 2 == 0) {
    plan.send(input.value_or(result), rank + 1);
    plan.wait();
    return plan.receive(result, rank + 1);
  }
  if (input) plan.copy(result, *input);
  buffer mine = result;
  buffer theirs = plan.scratch(result);
  if (paired) {
    plan.receive(theirs, rank - 1);
    plan.combine(theirs, mine);
  }
  const int player = paired ? rank / 2 : rank - pairs;
  for (int bit = 1; bit < players; bit *= 2) {
    const int other = player ^ bit;
    const int partner = other < pairs ? 2 * other + 1 : other + pairs;
    plan.send(mine, partner);
    plan.receive(theirs, partner);
    if (partner > rank) std::swap(mine, theirs);
    plan.combine(theirs, mine);
  }
  if (mine.base != result.base) plan.copy(result, mine);
  if (paired) plan.send(result, rank - 1);
}

/// Each slice goes round a ring once to be reduced, and once more to be shared. One rank finishes
/// each slice, so all get the same bits.
void allreduce_by_ring(schedule& plan, const own_data& input, const buffer& result) {
  const int size = plan.size();
  const std::size_t element = plan.op().element->size();
  const std::size_t count = result.size / element;
  const auto slice = [&](const buffer& whole, int steps_behind) {
    const auto index = static_cast<std::size_t>((plan.rank() + 2 * size - steps_behind) % size);
    const auto edge = [&](std::size_t i) {
      return count * i / static_cast<std::size_t>(size) * element;
    };
    return buffer{whole.base + edge(index), edge(index + 1) - edge(index)};
  };
  const int next = (plan.rank() + 1) % size;
  const int previous = (plan.rank() + size - 1) % size;
  const std::size_t longest = (count / static_cast<std::size_t>(size) + 1) * element;
  const buffer spare = input ? buffer{} : plan.scratch(buffer{nullptr, longest});
  for (int round = 0; round < size - 1; ++round) {
    const buffer sum = slice(result, round + 1);
    const buffer other = input ? slice(*input, round + 1) : buffer{spare.base, sum.size};
    plan.send(slice(round == 0 ? input.value_or(result) : result, round), next);
    plan.receive(input ? sum : other, previous);
    plan.combine(other, sum);
  }
  for (int round = 0; round < size - 1; ++round) {
    plan.send(slice(result, round - 1), next);
    plan.receive(slice(result, round), previous);
    plan.wait();
  }
}

} // namespace

/// A binomial tree in which each rank combines a run of ranks that starts with its own. If order
/// matters the tree is rooted at rank 0, which passes the result on.
void reduce(schedule& plan, const own_data& input, const buffer& result, int root) {
  const int size = plan.size();
  const int top = plan.op().commutative ? root : 0;
  const int place = (plan.rank() + size - top) % size;
  buffer partial = input.value_or(result);
  std::array<buffer, 2> spares;
  int distance = 1;
  for (std::size_t child = 0; distance < size && (place & distance) == 0; distance *= 2) {
    if (place + distance >= size) continue;
    buffer& incoming = spares[child % 2];
    if (child++ < spares.size()) incoming = plan.scratch(partial);
    plan.receive(incoming, (plan.rank() + distance) % size);
    plan.combine(partial, incoming);
    partial = incoming;
  }
  if (place != 0) {
    plan.send(partial, (plan.rank() + size - distance) % size);
  } else if (top != root) {
    plan.send(partial, root);
  } else if (partial.base != result.base) {
    plan.copy(result, partial);
  }
  if (plan.rank() == root && top != root) {
    plan.wait();
    plan.receive(result, top);
  }
}

void allreduce(schedule& plan, const own_data& input, const buffer& result) {
  const bool ring =
      plan.size() > 1 && result.size >= ring_bytes && result.contiguous() && plan.op().commutative;
  if (ring) return allreduce_by_ring(plan, input, result);
  allreduce_by_doubling(plan, input, result);
}

} // namespace herald::actors::collective
