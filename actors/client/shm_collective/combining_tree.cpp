#include "actors/client/shm_collective/combining_tree.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>

namespace herald::actors {

/// Every rank lays out the whole tree, and keeps the nodes that are above it.
class combining_tree::builder {
public:
  builder(combining_tree& tree, std::span<const memory::machine_place> places, int rank)
      : tree_(tree),
        places_(places),
        rank_(rank),
        pairs_(static_cast<int>(places.size() - std::bit_floor(places.size()))) {}

  void build() {
    ranks all(places_.size());
    std::iota(all.begin(), all.end(), 0);
    tree_.bytes_ = leaf(static_cast<int>(all.size())).offset;
    join(all.size() <= max_children ? each_alone(all) : split(all), tree_.top_);
  }

private:
  using ranks = std::vector<int>; ///< In ascending order.

  /// A subtree of the sum. Recursive doubling first adds up some ranks in pairs, until a power of
  /// two is left. So a rank in a pair spans one place here, and any other spans two.
  struct block {
    int first;
    int length;
  };

  struct subtree {
    slot_pair slots;
    std::vector<block> sums;
  };

  block block_of(int rank) const {
    return rank < 2 * pairs_ ? block{rank, 1} : block{2 * (rank - pairs_), 2};
  }

  static std::vector<ranks> each_alone(const ranks& members) {
    std::vector<ranks> parts;
    for (const int rank : members) parts.push_back({rank});
    return parts;
  }

  /// By the outermost kind of part that sets some of them apart from the others, but not all.
  std::vector<ranks> split(const ranks& members) const {
    for (std::size_t level = 0; level < std::tuple_size_v<memory::machine_place>; ++level) {
      std::map<std::uint16_t, ranks> by_part;
      for (const int rank : members)
        by_part[places_[static_cast<std::size_t>(rank)][level]].push_back(rank);
      if (by_part.size() == 1 || by_part.size() == members.size()) continue;
      std::vector<ranks> parts;
      parts.reserve(by_part.size());
      for (auto& [part, those] : by_part) parts.push_back(std::move(those));
      return parts;
    }
    return each_alone(members);
  }

  /// Too many parts are grouped as the sum groups their lowest ranks, which leaves each group few
  /// partial sums. It takes the fewest groups that keep the tree as low as it can be.
  std::vector<std::vector<ranks>> group(const std::vector<ranks>& parts) const {
    std::vector<std::vector<ranks>> best;
    int best_height = INT32_MAX;
    for (int shift = 0;; ++shift) {
      std::map<int, std::vector<ranks>> groups;
      std::size_t largest = 0;
      for (const ranks& each : parts) {
        std::vector<ranks>& chosen = groups[block_of(each.front()).first >> shift];
        chosen.push_back(each);
        largest = std::max(largest, chosen.size());
      }
      int height = 0;
      for (std::size_t reach = 1; reach < largest; reach *= max_children) ++height;
      if (groups.size() == 1 || height > best_height) return best;
      if (groups.size() > max_children) continue;
      best_height = height;
      best.clear();
      for (auto& [key, each] : groups) best.push_back(std::move(each));
    }
  }

  subtree subtree_of(const std::vector<ranks>& parts) {
    if (parts.size() == 1 && parts[0].size() == 1)
      return {leaf(parts[0][0]), {block_of(parts[0][0])}};
    if (parts.size() == 1) return subtree_of(split(parts[0]));
    node made;
    const auto [sums, depth] = join(parts, made);
    const std::size_t stride =
        memory::round_up(sizeof(slot) + depth * note_bytes, memory::writer_distance_bytes);
    made.counter = tree_.bytes_;
    made.own = {made.counter + memory::writer_distance_bytes, stride};
    tree_.bytes_ = made.own.offset + 2 * stride;
    const auto has_own = [&](const ranks& each) { return std::ranges::binary_search(each, rank_); };
    if (std::ranges::any_of(parts, has_own)) tree_.path_.push_back(made);
    return {made.own, sums};
  }

  /// Gives a node its children and its steps. Returns its sums, and how deep their stack gets.
  std::pair<std::vector<block>, std::size_t> join(const std::vector<ranks>& parts, node& made) {
    std::vector<std::pair<block, step>> inputs;
    const auto adopt = [&](const std::vector<ranks>& below) {
      const subtree child = subtree_of(below);
      made.children.push_back(child.slots);
      for (std::uint32_t index = 0; const block& each : child.sums)
        inputs.emplace_back(each, step{child.slots, index++, 0});
    };
    if (parts.size() > max_children) {
      std::ranges::for_each(group(parts), adopt);
    } else {
      for (const ranks& each : parts) adopt({each});
    }
    std::ranges::sort(inputs, std::greater(), [](const auto& each) { return each.first.first; });

    std::vector<block> stack;
    std::size_t depth = 0;
    for (auto [left, next] : inputs) {
      for (; !stack.empty() && stack.back().length == left.length &&
             stack.back().first == left.first + left.length && left.first % (2 * left.length) == 0;
           stack.pop_back()) {
        left.length *= 2;
        ++next.merges;
      }
      stack.push_back(left);
      depth = std::max(depth, stack.size());
      made.steps.push_back(next);
    }
    return {stack, depth};
  }

  combining_tree& tree_;
  const std::span<const memory::machine_place> places_;
  const int rank_;
  const int pairs_;
};

combining_tree::combining_tree(std::span<const memory::machine_place> places, int rank)
    : own_(leaf(rank)), bytes_(0) {
  builder(*this, places, rank).build();
}

} // namespace herald::actors
