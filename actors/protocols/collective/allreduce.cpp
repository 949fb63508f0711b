// Allreduce. In each algorithm either one rank computes an element and the rest copy it, or all
// compute it from the same operands in the same order. So all get the same bits.

#include <bit>

#include "actors/protocols/collective/subgroup.hpp"

namespace herald::actors::collective {
namespace {

/// From this size on, moving less data matters more than taking fewer rounds.
constexpr std::size_t min_halved_bytes = 64 << 10;

/// A ring takes a round for each rank, but suits any number of them.
constexpr std::size_t min_ring_slice_bytes = 32 << 10;

/// A power of two of the ranks, in their order. The first ranks pair up, and one of each pair sits
/// out.
class players {
public:
  explicit players(const subgroup& ranks)
      : ranks_(ranks),
        count_(static_cast<int>(std::bit_floor(static_cast<unsigned>(ranks.size)))),
        pairs_(ranks.size - count_) {}

  int count() const { return count_; }

  /// The rank whose number as a player differs from this one's in `bit`.
  int partner(int bit) const {
    const int other = (ranks_.rank < 2 * pairs_ ? ranks_.rank / 2 : ranks_.rank - pairs_) ^ bit;
    return other < pairs_ ? 2 * other + 1 : other + pairs_;
  }

  /// `rounds(own, spare)` gives each player's `result` the sum of all. `own` is its term, and is
  /// either `input` or `result`.
  template <class Rounds>
  void play(const buffer& input, const buffer& result, Rounds rounds) const {
    schedule& plan = ranks_.plan;
    const int rank = ranks_.rank;
    const bool paired = rank < 2 * pairs_;
    if (paired && rank % 2 == 0) {
      ranks_.send(input, rank + 1);
      plan.wait();
      return ranks_.receive(result, rank + 1);
    }
    const buffer spare = plan.scratch().like(result);
    if (paired) {
      ranks_.receive(spare, rank - 1);
      plan.copy(result, input);
      plan.combine(spare, result);
    }
    rounds(paired ? result : input, spare);
    if (paired) ranks_.send(result, rank - 1);
  }

private:
  const subgroup& ranks_;
  int count_;
  int pairs_;
};

/// Recursive doubling. Both partners compute `lower op higher`, into the higher term's array.
void allreduce_by_doubling(const subgroup& ranks, const buffer& input, const buffer& result) {
  schedule& plan = ranks.plan;
  const players game(ranks);
  game.play(input, result, [&](buffer sum, const buffer& spare) {
    for (int bit = 1; bit < game.count(); bit *= 2) {
      const int partner = game.partner(bit);
      const bool is_higher = partner < ranks.rank;
      // The higher rank overwrites its own term, so that must not be the input.
      const buffer mine = is_higher && sum.base != spare.base ? result : sum;
      const buffer theirs = mine.base == result.base ? spare : result;
      ranks.send(sum, partner);
      ranks.receive(theirs, partner);
      plan.copy(mine, sum); // While the messages are on their way.
      sum = is_higher ? mine : theirs;
      plan.combine(is_higher ? theirs : mine, sum);
    }
    plan.copy(result, sum);
  });
}

/// A reduce-scatter by recursive halving, and an allgather that retraces it. The nearest partner
/// comes first, so each sum covers consecutive ranks.
void allreduce_by_halving(const subgroup& ranks, const buffer& input, const buffer& result) {
  struct range {
    std::size_t first;
    std::size_t end;
  };
  schedule& plan = ranks.plan;
  const auto cut = [&](const buffer& whole, range part) {
    return elements(plan, whole).between(part.first, part.end);
  };
  const players game(ranks);
  game.play(input, result, [&](const buffer& own, buffer theirs) {
    buffer mine = result;
    plan.copy(mine, own);
    std::array<range, std::numeric_limits<int>::digits> given_away;
    std::size_t rounds = 0;
    range kept{0, elements(plan, result).count()};
    for (int bit = 1; bit < game.count(); bit *= 2) {
      const int partner = game.partner(bit);
      const std::size_t middle = kept.first + (kept.end - kept.first) / 2;
      range& given = given_away[rounds++] = {kept.first, middle};
      kept.first = middle;
      if (partner > ranks.rank) std::swap(kept, given);
      ranks.send(cut(mine, given), partner);
      ranks.receive(cut(theirs, kept), partner);
      if (partner > ranks.rank) std::swap(mine, theirs);
      plan.combine(cut(theirs, kept), cut(mine, kept));
    }
    plan.copy(cut(result, kept), cut(mine, kept));
    for (int bit = game.count() / 2; bit > 0; bit /= 2) {
      const range given = given_away[--rounds];
      ranks.send(cut(result, kept), game.partner(bit));
      ranks.receive(cut(result, given), game.partner(bit));
      plan.wait();
      kept = {std::min(kept.first, given.first), std::max(kept.end, given.end)};
    }
  });
}

/// Each slice goes round a ring once to be reduced, and once more to be shared.
void allreduce_by_ring(const subgroup& ranks, const buffer& input, const buffer& result) {
  schedule& plan = ranks.plan;
  const auto slice = [&](const buffer& whole, int steps_behind) {
    return elements(plan, whole).slice(ranks.behind(steps_behind), ranks.size);
  };
  const bool in_place = input.base == result.base;
  const buffer spare =
      in_place ? plan.scratch().like(elements(plan, result).slice(0, ranks.size)) : buffer{};
  for (int round = 0; round < ranks.size - 1; ++round) {
    const buffer sum = slice(result, round + 1);
    const buffer partial = in_place ? buffer{spare.base, sum.size, spare.shape} : sum;
    ranks.send(slice(round == 0 ? input : result, round), ranks.ahead(1));
    ranks.receive(partial, ranks.behind(1));
    // Always in this order, on which even a minimum depends if there are NaNs.
    plan.combine(slice(input, round + 1), partial);
    plan.copy(sum, partial);
  }
  for (int round = 0; round < ranks.size - 1; ++round) {
    ranks.send(slice(result, round == 0 ? ranks.size - 1 : round - 1), ranks.ahead(1));
    ranks.receive(slice(result, round), ranks.behind(1));
    plan.wait();
  }
}

} // namespace

void allreduce_in(const subgroup& ranks, const buffer& input, const buffer& result) {
  const auto size = static_cast<std::size_t>(ranks.size);
  if (size == 1) return ranks.plan.copy(result, input);
  if (allreduces_by_ring(ranks.plan, result, ranks.size))
    return allreduce_by_ring(ranks, input, result);
  if (result.size < min_halved_bytes || elements(ranks.plan, result).count() < size)
    return allreduce_by_doubling(ranks, input, result);
  allreduce_by_halving(ranks, input, result);
}

bool allreduces_by_ring(const schedule& plan, const buffer& result, int ranks) {
  const auto size = static_cast<std::size_t>(ranks);
  return plan.op().commutative && result.size >= min_ring_slice_bytes * size &&
         elements(plan, result).count() >= size;
}

void allreduce(schedule& plan, const own_data& input, const buffer& result) {
  plan.open(kind::allreduce, result.size);
  const buffer& mine = input ? *input : result;
  if (plan.comm().is_inter()) {
    reduce_across(plan, mine, result);
    return broadcast_at_home(plan, result, 0);
  }
  const host_map* hosts = hosts_to_reduce_by(plan);
  if (hosts == nullptr) return allreduce_in(subgroup(plan), mine, result);
  const tiers levels(plan, *hosts, 0);
  reduce_in(levels.mates, mine, result, levels.leader);
  if (levels.leaders) allreduce_in(*levels.leaders, result, result);
  broadcast_in(levels.mates, result, levels.leader);
}

} // namespace herald::actors::collective
