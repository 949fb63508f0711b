// Gather and scatter, which are each other's mirror image.

#include "actors/protocols/collective/subgroup.hpp"

namespace herald::actors::collective {
namespace {

/// A tree spares the root messages and links, at the price of copying each part several times.
constexpr int min_ranks_to_relay = 8;
constexpr std::size_t max_relayed_part_bytes = 1 << 10;

bool is_worth_relaying(const schedule& plan, std::size_t part_bytes) {
  return part_bytes <= max_relayed_part_bytes &&
         (plan.comm().hosts || plan.comm().own_group().size() >= min_ranks_to_relay);
}

/// This rank's place in a tree that relays equal parts. The ranks stand in a line in which each
/// subtree is one stretch, so that its parts travel as one message.
class relay {
public:
  struct branch {
    int rank;
    int first;
    int count;
  };

  relay(schedule& plan, int root, std::size_t part_bytes)
      : ranks(plan), hosts_(plan.comm().hosts.get()), root_(root), part_bytes_(part_bytes) {
    hosts_ != nullptr ? follow_hosts() : follow_bits();
    packed = plan.scratch().bytes(bytes_of(own_.count));
  }

  buffer share_of(const branch& child) const {
    return {packed.base + bytes_of(child.first - own_.first), bytes_of(child.count)};
  }

  /// Visits the parts in this rank's subtree, with the rank of each.
  template <class Visitor>
  void for_each_part(Visitor visit) const {
    for (int place = own_.first; place < own_.first + own_.count; ++place)
      visit(rank_at(place), share_of({0, place, 1}));
  }

  const subgroup ranks;
  int parent = 0;
  std::span<branch> children;
  buffer packed;

private:
  std::size_t bytes_of(int count) const { return part_bytes_ * static_cast<std::size_t>(count); }

  int rank_at(int place) const {
    if (hosts_ != nullptr) return hosts_->ranks[place];
    return (root_ + place) % ranks.size;
  }

  void make_room(int most) { children = ranks.plan.scratch().array<branch>(most).first(0); }
  void adopt(const branch& child) {
    children = {children.data(), children.size() + 1};
    children.back() = child;
  }

  /// A binomial tree, by distance from the root.
  void follow_bits() {
    const int place = ranks.behind(root_);
    const int reach = place != 0 ? place & -place : ranks.size;
    own_ = {ranks.rank, place, std::min(reach, ranks.size - place)};
    parent = ranks.behind(reach);
    make_room(std::numeric_limits<int>::digits);
    for (int distance = 1; distance < own_.count; distance *= 2)
      adopt({ranks.ahead(distance), place + distance, std::min(distance, own_.count - distance)});
  }

  /// The root, the other hosts' leaders, and the rest.
  void follow_hosts() {
    const tiers levels(ranks.plan, *hosts_, root_);
    const int start = hosts_->start_of(hosts_->host_of(ranks.rank));
    own_ = {ranks.rank, start + levels.mates.rank, 1};
    parent = levels.mates.name_of(levels.leader);
    if (!levels.leaders) return;
    own_ = {ranks.rank, start, levels.mates.size};
    parent = root_;
    make_room(levels.mates.size + hosts_->host_count());
    for (int mate = 0; mate < levels.mates.size; ++mate) {
      if (mate != levels.leader) adopt({levels.mates.name_of(mate), start + mate, 1});
    }
    if (ranks.rank != root_) return;
    own_ = {root_, 0, ranks.size};
    for (int host = 0; host < hosts_->host_count(); ++host) {
      const int first = hosts_->start_of(host);
      if (host != levels.top)
        adopt({levels.leaders->name_of(host), first, hosts_->start_of(host + 1) - first});
    }
  }

  const host_map* hosts_;
  int root_;
  std::size_t part_bytes_;
  branch own_{};
};

void gather_by_relay(const relay& tree, const own_data& mine, const parts& all, int root) {
  schedule& plan = tree.ranks.plan;
  const int rank = tree.ranks.rank;
  for (int round = 0; const relay::branch& child : tree.children) {
    tree.ranks.receive(tree.share_of(child), child.rank);
    pace(plan, round++);
  }
  plan.wait();
  tree.for_each_part([&](int owner, const buffer& part) {
    if (owner == rank && mine) plan.copy(rank == root ? all[rank] : part, *mine);
    if (owner != rank && rank == root) plan.copy(all[owner], part);
  });
  if (rank != root) tree.ranks.send(tree.packed, tree.parent);
}

void scatter_by_relay(const relay& tree, const parts& all, const own_data& mine, int root) {
  schedule& plan = tree.ranks.plan;
  const int rank = tree.ranks.rank;
  if (rank != root) tree.ranks.receive(tree.packed, tree.parent);
  plan.wait();
  tree.for_each_part([&](int owner, const buffer& part) {
    if (owner == rank && mine) plan.copy(*mine, rank == root ? all[rank] : part);
    if (owner != rank && rank == root) plan.copy(part, all[owner]);
  });
  // The largest subtrees and the other hosts come last in the list, and have the furthest to go.
  for (int round = 0; round < std::ssize(tree.children); pace(plan, round++)) {
    const relay::branch& child = tree.children.rbegin()[round];
    tree.ranks.send(tree.share_of(child), child.rank);
  }
}

bool is_root_of(const schedule& plan, int root) {
  return root == (plan.comm().is_inter() ? root_is_here : plan.comm().rank);
}

void gather_directly(schedule& plan, const own_data& mine, const parts& all, int root) {
  if (root == root_is_beside) return;
  const fit room = plan.fit_in({kind::gather, kind::gatherv});
  if (!is_root_of(plan, root)) return plan.send(mine.value_or(buffer{}), root, room);
  for (int from = 0; from < plan.comm().members.size(); pace(plan, from++)) {
    if (from != root) plan.receive(all[from], from, room);
  }
  if (mine && root != root_is_here) plan.copy(all[root], *mine);
}

void scatter_across(schedule& plan, const parts& all, const own_data& mine, int root) {
  if (root == root_is_beside) return;
  if (root != root_is_here) return plan.receive(mine.value_or(buffer{}), root, fit::whole_part);
  for (int to = 0; to < plan.comm().members.size(); pace(plan, to++))
    plan.send(all[to], to, fit::whole_part);
}

/// The size of this rank's part. The root of unequal parts has none to give.
std::size_t part_size(const schedule& plan, const own_data& mine, const parts& all, int root) {
  return (is_root_of(plan, root) ? all.first : mine.value_or(buffer{})).size;
}

} // namespace

void gather(schedule& plan, const own_data& mine, const parts& all, int root) {
  const std::size_t part_bytes = part_size(plan, mine, all, root);
  plan.open(kind::gather, part_bytes, common_root(plan, root));
  if (plan.comm().is_inter() || !is_worth_relaying(plan, part_bytes))
    return gather_directly(plan, mine, all, root);
  gather_by_relay(relay(plan, root, part_bytes), mine, all, root);
}

void gatherv(schedule& plan, const own_data& mine, const parts& all, int root) {
  plan.open(kind::gatherv, part_size(plan, mine, all, root), common_root(plan, root));
  gather_directly(plan, mine, all, root);
}

void scatter_at_home(schedule& plan, const parts& all, const own_data& mine, int root, bool equal) {
  const subgroup ranks(plan);
  plan.wait();
  const std::size_t part_bytes = (ranks.rank == root ? all.first : mine.value_or(buffer{})).size;
  if (equal && is_worth_relaying(plan, part_bytes))
    return scatter_by_relay(relay(plan, root, part_bytes), all, mine, root);
  const fit room = plan.fit_in({kind::scatter, kind::scatterv});
  if (ranks.rank != root) return ranks.receive(mine.value_or(buffer{}), root, room);
  for (int distance = 1; distance < ranks.size; pace(plan, distance++))
    ranks.send(all[ranks.ahead(distance)], ranks.ahead(distance), room);
  if (mine) plan.copy(*mine, all[root]);
}

void scatter(schedule& plan, const parts& all, const own_data& mine, int root) {
  plan.open(kind::scatter, part_size(plan, mine, all, root), common_root(plan, root));
  if (plan.comm().is_inter()) return scatter_across(plan, all, mine, root);
  scatter_at_home(plan, all, mine, root, true);
}

void scatterv(schedule& plan, const parts& all, const own_data& mine, int root) {
  plan.open(kind::scatterv, part_size(plan, mine, all, root), common_root(plan, root));
  if (plan.comm().is_inter()) return scatter_across(plan, all, mine, root);
  scatter_at_home(plan, all, mine, root, false);
}

} // namespace herald::actors::collective
