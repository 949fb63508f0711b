#pragma once

// Where the ranks of one host put their notes in shared memory, and who adds them up.
//
// Ranks that share a cache, a NUMA node or a socket form a node of the tree, with at most 8
// children. Each rank writes its own slot and counts itself in at its node. The last to come adds
// up the children into the node's slot, and goes on to the next node. So nobody waits on the way
// up, which matters when ranks share processors. The top has no slot: every rank reads its
// children. With up to 8 ranks those are the ranks' own slots, and there is no more to the tree.
//
// The sum has the order of recursive doubling, whatever the tree's shape, so its bits do not depend
// on where ranks run. A node whose ranks are not consecutive therefore holds several partial sums.
//
// Rounds use two sets of slots in turn. Nobody gets two rounds ahead, so a slot stays as it is
// until its readers have entered the next. A slot is complete before its `mark` has the round
// (release), and before its writer adds to the counter above it (acquire and release).

#include <atomic>
#include <span>
#include <vector>

#include "actors/protocols/collective/reduction.hpp"
#include "memory/cpu/processor.hpp"
#include "memory/machine/locality.hpp"

namespace herald::actors {

class combining_tree {
public:
  static constexpr int max_children = 8;
  static constexpr std::size_t note_bytes = 240;

  /// A round, above 32 bits that are the caller's.
  using mark = std::atomic<std::uint64_t>;

  /// What the ranks must agree on.
  struct signature {
    static constexpr std::uint64_t mixed = (std::uint64_t{1} << 56) - 1;

    std::uint64_t call : 56; ///< The caller's, or `mixed` if they differ below a node.
    std::uint64_t cuts : 8;  ///< The highest `cut_count`.
  };

  /// The start of a slot. Its sums follow, and the first shares its cache line.
  struct slot {
    mark posted;
    signature about;
  };

  /// One rank's part in one round.
  struct turn {
    std::uint32_t round;
    signature about;
    const reduction& op;
    std::size_t bytes; ///< Of a note, or 0 if the notes are not to be added up.
  };

  /// `places` has one for each rank. All ranks must pass the same.
  combining_tree(std::span<const memory::machine_place> places, int rank);

  /// The memory that it needs, which starts as zeros. Its first line is left to the caller.
  std::size_t bytes() const { return bytes_; }

  // `at(offset, bytes)` gives the address of a part of that memory.

  /// The tree does not write a rank's own mark. The caller does, after `arrive`.
  template <class Memory>
  static slot& slot_of(const Memory& at, int rank, std::uint32_t round) {
    return slot_at(at, leaf(rank), round);
  }

  template <class Memory>
  static const std::byte* note_of(const Memory& at, int rank, std::uint32_t round) {
    return after_slot(at, leaf(rank), round, 0, note_bytes);
  }

  template <class Memory>
  void arrive(const Memory& at, const turn& now, const memory::buffer& note) const {
    slot_at(at, own_, now.round).about = now.about;
    if (note.size != 0) note.read(0, after_slot(at, own_, now.round, 0, note.size), note.size);
    for (const node& each : path_) {
      auto& arrivals = *reinterpret_cast<std::atomic<std::uint64_t>*>(at(each.counter, 8));
      if (++arrivals % each.children.size() != 0) return;
      combine(at, now, each);
    }
  }

  /// The slots that every rank waits for.
  std::size_t top_count() const { return top_.children.size(); }

  template <class Memory>
  slot& top_slot(const Memory& at, std::size_t index, std::uint32_t round) const {
    return slot_at(at, top_.children[index], round);
  }

  /// Once those have all been posted, with the same `call`.
  template <class Memory>
  void add_up(const Memory& at, const turn& now, std::byte* result) const {
    alignas(std::max_align_t) std::array<std::byte, max_depth * note_bytes> spare;
    run(at, now, top_,
        [&](std::size_t depth) { return depth == 0 ? result : &spare[(depth - 1) * now.bytes]; });
  }

private:
  class builder;

  /// Of the sum's own tree. It is enough for 8,192 ranks.
  static constexpr std::size_t max_depth = 14;

  /// Where the two slots of a rank or a node lie.
  struct slot_pair {
    std::size_t offset;
    std::size_t stride;
  };

  /// The partial sums of a node's children are taken from the highest ranks down, onto a stack.
  struct step {
    slot_pair child;
    std::uint32_t index;  ///< Among that child's sums.
    std::uint32_t merges; ///< How often the stack's top two are then combined.
  };

  struct node {
    std::vector<slot_pair> children;
    std::vector<step> steps;
    slot_pair own{};
    std::size_t counter = 0;
  };

  static constexpr std::size_t leaf_bytes = sizeof(slot) + note_bytes;
  static_assert(leaf_bytes % memory::writer_distance_bytes == 0);

  static constexpr slot_pair leaf(int rank) {
    return {(1 + 2 * static_cast<std::size_t>(rank)) * leaf_bytes, leaf_bytes};
  }

  template <class Memory>
  static slot& slot_at(const Memory& at, const slot_pair& pair, std::uint32_t round) {
    return *reinterpret_cast<slot*>(at(pair.offset + round % 2 * pair.stride, sizeof(slot)));
  }

  template <class Memory>
  static std::byte* after_slot(const Memory& at, const slot_pair& pair, std::uint32_t round,
                               std::size_t skip, std::size_t bytes) {
    return at(pair.offset + round % 2 * pair.stride + sizeof(slot) + skip, bytes);
  }

  template <class Memory>
  static std::byte* sums_at(const Memory& at, const slot_pair& pair, const turn& now,
                            std::size_t index) {
    return after_slot(at, pair, now.round, index * now.bytes, now.bytes);
  }

  template <class Memory, class Stack>
  static void run(const Memory& at, const turn& now, const node& sum, Stack entry) {
    const auto add = [&](const std::byte* left, std::byte* right) {
      now.op.combine(memory::buffer::of(left, now.bytes), {right, now.bytes});
    };
    std::size_t depth = 0;
    for (const step& each : sum.steps) {
      const std::byte* part = sums_at(at, each.child, now, each.index);
      if (each.merges == 0) {
        memory::copy_bytes(entry(depth++), part, now.bytes);
        continue;
      }
      add(part, entry(depth - 1));
      for (std::uint32_t left = each.merges - 1; left != 0; --left, --depth)
        add(entry(depth - 1), entry(depth - 2));
    }
  }

  template <class Memory>
  [[gnu::noinline]] static void combine(const Memory& at, const turn& now, const node& sum) {
    signature all = now.about;
    for (const slot_pair& child : sum.children) {
      const signature theirs = slot_at(at, child, now.round).about;
      if (theirs.call != all.call) all.call = signature::mixed;
      if (theirs.cuts == static_cast<std::uint8_t>(all.cuts + 1)) all.cuts = theirs.cuts;
    }
    if (now.bytes != 0 && all.call != signature::mixed)
      run(at, now, sum, [&](std::size_t depth) { return sums_at(at, sum.own, now, depth); });
    slot& own = slot_at(at, sum.own, now.round);
    own.about = all;
    own.posted.store(std::uint64_t{now.round} << 32, std::memory_order_release);
  }

  slot_pair own_;
  std::vector<node> path_; ///< The nodes above this rank, from the lowest on, but for the top.
  node top_;
  std::size_t bytes_;
};

} // namespace herald::actors
