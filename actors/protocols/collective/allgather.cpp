// Allgather, with equal parts or any.

#include "actors/protocols/collective/subgroup.hpp"

namespace herald::actors::collective {
namespace {

/// Packing parts into one message saves rounds, and costs a copy of them all.
constexpr int min_ranks_to_pack = 4;
constexpr std::size_t max_packed_part_bytes = 4 << 10;
constexpr std::size_t max_packed_bytes = 4 << 20;

/// Scratch memory for parts that lie end to end, in the order that `rank_at` gives.
template <class Order>
class train {
public:
  train(schedule& plan, const parts& all, int count, Order rank_at)
      : plan_(plan),
        all_(all),
        rank_at_(rank_at),
        edges_(plan.scratch().array<std::size_t>(count + 1).data()),
        count_(count) {
    for (int car = 0; car < count; ++car) edges_[car + 1] = edges_[car] + all[rank_at(car)].size;
    start_ = plan.scratch().bytes(edges_[count]).base;
  }

  buffer cars(int first, int count) const {
    return {start_ + edges_[first], edges_[first + count] - edges_[first]};
  }
  buffer whole() const { return cars(0, count_); }

  void load(int car) const { plan_.copy(cars(car, 1), all_[rank_at_(car)]); }

  void unload_all_but(int loaded) const {
    plan_.wait();
    for (int car = 0; car < count_; ++car) {
      if (car != loaded) plan_.copy(all_[rank_at_(car)], cars(car, 1));
    }
  }

private:
  schedule& plan_;
  const parts& all_;
  Order rank_at_;
  std::size_t* edges_;
  int count_;
  std::byte* start_;
};

/// Bruck's algorithm: a rank that holds the 2^k parts from its own onwards gets the next 2^k.
void allgather_by_doubling(const subgroup& ranks, const parts& all) {
  const train packed(ranks.plan, all, ranks.size, [&](int car) { return ranks.ahead(car); });
  packed.load(0);
  for (int distance = 1; distance < ranks.size; distance *= 2) {
    const int count = std::min(distance, ranks.size - distance);
    ranks.send(packed.cars(0, count), ranks.behind(distance));
    ranks.receive(packed.cars(distance, count), ranks.ahead(distance));
    ranks.plan.wait();
  }
  packed.unload_all_but(0);
}

/// Each part goes round a ring, straight from buffer to buffer.
template <class PartOf>
void allgather_by_ring(const subgroup& ranks, PartOf part_of) {
  const fit room = ranks.plan.fit_in({kind::allgather, kind::allgatherv});
  for (int round = 0; round < ranks.size - 1; ++round) {
    ranks.send(part_of(ranks.behind(round)), ranks.ahead(1), room);
    ranks.receive(part_of(ranks.behind(round + 1)), ranks.behind(1), room);
    ranks.plan.wait();
  }
}

bool is_worth_packing(const parts& all, int count) {
  return all.bytes_in(count) <=
         std::min(max_packed_part_bytes * static_cast<std::size_t>(count), max_packed_bytes);
}

void allgather_by_hosts(schedule& plan, const host_map& hosts, const parts& all) {
  const subgroup line = subgroup::by_hosts(plan, hosts);
  // A ring in this order brings each part to each host once, and keeps all ranks busy.
  if (!is_worth_packing(all, line.size))
    return allgather_by_ring(line, [&](int member) { return all[line.name_of(member)]; });

  const tiers levels(plan, hosts, 0);
  const train packed(plan, all, line.size, [&](int car) { return line.name_of(car); });
  if (levels.leaders) {
    packed.load(line.rank);
    for (int mate = 1; mate < levels.mates.size; pace(plan, mate++))
      levels.mates.receive(packed.cars(line.rank + mate, 1), mate);
    plan.wait();
    const std::span<buffer> shares = plan.scratch().array<buffer>(hosts.host_count());
    for (int host = 0; buffer& each : shares) {
      each = packed.cars(hosts.start_of(host), hosts.start_of(host + 1) - hosts.start_of(host));
      ++host;
    }
    allgather_in(*levels.leaders, parts::of(shares));
  } else {
    levels.mates.send(all[plan.comm().rank], levels.leader);
  }
  broadcast_in(levels.mates, packed.whole(), levels.leader);
  packed.unload_all_but(line.rank);
}

/// Rank 0 of each group collects the other's parts, and broadcasts them.
void allgather_across(schedule& plan, const buffer& mine, const parts& all) {
  const int count = plan.comm().members.size();
  const train packed(plan, all, count, std::identity{});
  plan.send(mine, 0, fit::whole_part);
  for (int from = 0; plan.comm().rank == 0 && from < count; pace(plan, from++))
    plan.receive(packed.cars(from, 1), from, fit::whole_part);
  broadcast_at_home(plan, packed.whole(), 0);
  packed.unload_all_but(count);
}

} // namespace

void allgather_in(const subgroup& ranks, const parts& all) {
  if (ranks.size >= min_ranks_to_pack && is_worth_packing(all, ranks.size))
    return allgather_by_doubling(ranks, all);
  allgather_by_ring(ranks, [&](int member) { return all[member]; });
}

void allgather(schedule& plan, const own_data& mine, const parts& all) {
  const communicator& comm = plan.comm();
  // Two groups need not have the same size.
  plan.open(all.are_equal() ? kind::allgather : kind::allgatherv,
            comm.is_inter() ? 0 : all.bytes_in(comm.members.size()));
  if (comm.is_inter()) return allgather_across(plan, mine.value_or(buffer{}), all);
  if (mine) plan.copy(all[comm.rank], *mine);
  if (comm.hosts) return allgather_by_hosts(plan, *comm.hosts, all);
  allgather_in(subgroup(plan), all);
}

} // namespace herald::actors::collective
