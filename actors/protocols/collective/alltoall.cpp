// The exchanges: of all ranks with all, and of each with its neighbours.

#include "actors/protocols/collective/subgroup.hpp"

namespace herald::actors::collective {
namespace {

/// Forwarding takes log(size) rounds, and moves each part in half of them.
constexpr int min_ranks_to_forward = 8;
constexpr std::size_t max_forwarded_part_bytes = 256;

/// Bruck's algorithm: a part that has to go `d` ranks ahead makes one hop for each bit of `d`.
void alltoall_by_forwarding(const subgroup& ranks, const parts& outgoing, const parts& incoming) {
  schedule& plan = ranks.plan;
  const auto room_for = [&](int count) {
    const std::size_t bytes = outgoing.first.size;
    return parts{{plan.scratch().bytes(outgoing.bytes_in(count)).base, bytes},
                 static_cast<std::ptrdiff_t>(bytes)};
  };
  const parts held = room_for(ranks.size);
  const parts leaving = room_for(ranks.size / 2);
  const parts arriving = room_for(ranks.size / 2);
  for (int d = 0; d < ranks.size; ++d) plan.copy(held[d], outgoing[ranks.ahead(d)]);
  for (int bit = 1; bit < ranks.size; bit *= 2) {
    int count = 0;
    for (int d = bit; d < ranks.size; d = (d + 1) | bit) plan.copy(leaving[count++], held[d]);
    ranks.send({leaving.first.base, leaving.bytes_in(count)}, ranks.ahead(bit));
    ranks.receive({arriving.first.base, arriving.bytes_in(count)}, ranks.behind(bit));
    plan.wait();
    count = 0;
    for (int d = bit; d < ranks.size; d = (d + 1) | bit) plan.copy(held[d], arriving[count++]);
  }
  for (int d = 0; d < ranks.size; ++d) plan.copy(incoming[ranks.behind(d)], held[d]);
}

/// An empty one among unequal parts is left out, so a sparse exchange makes only the links it
/// needs.
bool must_travel(const parts& all, int rank) {
  return all.are_equal() || all[rank].size != 0;
}

/// In round r a rank sends r ahead, and receives from r behind. Two groups count round the larger.
void alltoall_by_pairs(schedule& plan, const parts& outgoing, const parts& incoming) {
  const communicator& comm = plan.comm();
  const int count = comm.members.size();
  const int rounds = std::max(count, comm.own_group().size());
  for (int round = comm.is_inter() ? 0 : 1; round < rounds; pace(plan, round++)) {
    const int from = (comm.rank + rounds - round) % rounds;
    const int to = (comm.rank + round) % rounds;
    if (from < count && must_travel(incoming, from))
      plan.receive(incoming[from], from, fit::whole_part);
    if (to < count && must_travel(outgoing, to)) plan.send(outgoing[to], to, fit::whole_part);
  }
  if (!comm.is_inter()) plan.copy(incoming[comm.rank], outgoing[comm.rank]);
}

/// In round r a rank swaps with the one whose rank adds up with its own to r. That needs room for
/// one part only.
void alltoall_in_place(const subgroup& ranks, const parts& all) {
  std::size_t largest = 0;
  for (int rank = 0; rank < ranks.size; ++rank) largest = std::max(largest, all[rank].size);
  std::byte* const room = ranks.plan.scratch().bytes(largest).base;
  for (int round = 0; round < ranks.size; ++round) {
    const int partner = (round + ranks.size - ranks.rank) % ranks.size;
    if (partner == ranks.rank || !must_travel(all, partner)) continue;
    const buffer saved{room, all[partner].size};
    ranks.plan.copy(saved, all[partner]);
    ranks.receive(all[partner], partner, fit::whole_part);
    ranks.send(saved, partner, fit::whole_part);
    ranks.plan.wait();
  }
}

} // namespace

void alltoall(schedule& plan, const std::optional<parts>& outgoing, const parts& incoming) {
  plan.open(incoming.are_equal() ? kind::alltoall : kind::alltoallv, incoming.first.size);
  const subgroup ranks(plan);
  if (!plan.comm().is_inter() && incoming.are_equal() && ranks.size >= min_ranks_to_forward &&
      incoming.first.size <= max_forwarded_part_bytes)
    return alltoall_by_forwarding(ranks, outgoing.value_or(incoming), incoming);
  if (!outgoing) return alltoall_in_place(ranks, incoming);
  alltoall_by_pairs(plan, *outgoing, incoming);
}

/// All at once, since ranks that paused at different edges could wait for each other.
///
/// Repeated edges match in order. In a periodic grid of extent 1 or 2 both neighbours are one rank,
/// whose first message went downwards and so comes from above. So a grid's pairs are swapped.
void exchange(schedule& plan, const neighbourhood& around, const parts& outgoing,
              const parts& incoming) {
  plan.open(kind::neighbours);
  for (std::size_t i = 0; i < around.sources.size(); ++i) {
    const std::size_t edge = around.is_grid ? i ^ 1 : i;
    if (const int from = around.sources[edge]; from >= 0)
      plan.receive(incoming[static_cast<int>(edge)], from, fit::whole_part);
  }
  for (int edge = 0; const int to : around.destinations) {
    if (to >= 0) plan.send(outgoing[edge], to, fit::whole_part);
    ++edge;
  }
}

} // namespace herald::actors::collective
