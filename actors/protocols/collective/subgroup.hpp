#pragma once

// What the algorithms are made of.

#include <algorithm>

#include "actors/protocols/collective/algorithms.hpp"
#include "actors/protocols/collective/host_map.hpp"

namespace herald::actors::collective {

using fit = schedule::fit;
using kind = schedule::kind;

/// A root as all ranks know it.
inline int common_root(const schedule& plan, int root) {
  return root >= 0 ? root : plan.comm().rank;
}

/// The ranks among which an algorithm runs, numbered from 0: this rank's whole group, or a part.
class subgroup {
public:
  explicit subgroup(schedule& steps)
      : plan(steps), rank(steps.comm().rank), size(steps.comm().own_group().size()) {}

  /// All ranks, host by host.
  static subgroup by_hosts(schedule& steps, const host_map& hosts);

  /// With no map, this rank is taken to be alone there.
  static subgroup on_own_host(schedule& steps, const host_map* hosts);

  /// Each host's lowest rank, but `root` for its own. This rank is one of them.
  static subgroup of_leaders(schedule& steps, const host_map& hosts, int root);

  int ahead(int distance) const { return wrapped(rank + distance); }
  int behind(int distance) const { return wrapped(rank + size - distance); }

  /// The rank that a member has in the group.
  int name_of(int member) const {
    if (ranks_ == nullptr) return first_ + member;
    return member == roots_member_ ? root_ : (*ranks_)[first_ + member];
  }

  void send(const buffer& data, int to, fit room = fit::exact) const {
    plan.send(data, name_of(to), room, schedule::side::home);
  }
  void receive(const buffer& data, int from, fit room = fit::exact) const {
    plan.receive(data, name_of(from), room, schedule::side::home);
  }

  schedule& plan;
  const int rank;
  const int size;

private:
  subgroup(schedule& steps, const memory::run_list* ranks, int first, int count, int own)
      : plan(steps), rank(own), size(count), ranks_(ranks), first_(first) {}

  int wrapped(int place) const { return place < size ? place : place - size; }

  const memory::run_list* ranks_ = nullptr;
  int first_ = 0;
  int roots_member_ = -1;
  int root_ = 0;
};

/// A group that spans hosts, as two levels. Each host is led by its lowest rank, but for the root's
/// host, which the root leads. Its messages within a host go through shared memory.
struct tiers {
  tiers(schedule& plan, const host_map& hosts, int root);

  subgroup mates; ///< The ranks on this host.
  int leader;     ///< Among the mates.

  std::optional<subgroup>
      leaders; ///< Only for one of them. Their numbers are those of their hosts.
  int top;     ///< The root, among the leaders.
};

/// Null unless a collective should go by hosts. An operator that is not commutative allows that
/// only where each host's ranks are consecutive.
inline const host_map* hosts_to_reduce_by(const schedule& plan) {
  const host_map* hosts = plan.comm().hosts.get();
  return hosts != nullptr && (plan.op().commutative || hosts->in_rank_order) ? hosts : nullptr;
}

/// Ends a round of a loop over many peers, and waits after every few. More transfers at once would
/// only crowd the receivers' budgets.
inline void pace(schedule& plan, int round) {
  constexpr int window = 16;
  if (round % window == window - 1) plan.wait();
}

/// A reduction's array, to be cut between its elements.
class elements {
public:
  elements(const schedule& plan, const buffer& whole) : whole_(whole), shape_(*plan.op().element) {}

  std::size_t count() const { return whole_.size != 0 ? whole_.size / shape_.size() : 0; }

  buffer between(std::size_t first, std::size_t end) const {
    return {memory::displaced(whole_.base, static_cast<std::ptrdiff_t>(first) * shape_.extent()),
            (end - first) * shape_.size(), whole_.shape};
  }

  /// One of `slices` nearly equal slices.
  buffer slice(int index, int slices) const {
    return between(edge_of(count(), index, slices), edge_of(count(), index + 1, slices));
  }

  static std::size_t edge_of(std::size_t total, int index, int slices) {
    const auto before = static_cast<std::size_t>(index);
    const auto all = static_cast<std::size_t>(slices);
    return total / all * before + std::min(before, total % all);
  }

private:
  buffer whole_;
  const memory::layout& shape_;
};

// The algorithms that others build on. They know nothing of hosts or of another group. An `input`
// may be the `result` itself.

void broadcast_in(const subgroup& ranks, const buffer& data, int root);
void reduce_in(const subgroup& ranks, const buffer& input, const buffer& result, int root);
void allreduce_in(const subgroup& ranks, const buffer& input, const buffer& result);
void allgather_in(const subgroup& ranks, const parts& all);
void barrier_in(const subgroup& ranks);

bool allreduces_by_ring(const schedule& plan, const buffer& result, int ranks);

// These cover this rank's own group, by hosts if it spans several.

void broadcast_at_home(schedule& plan, const buffer& data, int root);
void reduce_at_home(schedule& plan, const buffer& input, const buffer& result, int root);
void scatter_at_home(schedule& plan, const parts& all, const own_data& mine, int root, bool equal);

/// Reduces each of two groups' inputs, and gives the result to rank 0 of the other.
void reduce_across(schedule& plan, const buffer& input, const buffer& result);

} // namespace herald::actors::collective
