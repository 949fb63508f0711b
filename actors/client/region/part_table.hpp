#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "actors/protocols/collective/subgroup.hpp"
#include "actors/protocols/rma/exposure.hpp"
#include "memory/shared/shared_heap.hpp"

namespace herald::actors {

/// What one rank knows of a region's parts. It knows all of a small region's. Of a large one it
/// knows those on its own host, and a summary of the rest, which is often all there is to know.
class part_table {
public:
  struct part_info : part_description {
    std::uint64_t host; ///< Equal on ranks that share memory, or 0.
    memory::heap_place control;
    memory::heap_place data;
  };

  /// A value, and the lowest rank that has it.
  using ranked = std::pair<std::uint64_t, std::int64_t>;

  struct summary {
    static constexpr std::int64_t nobody = INT64_MAX;

    void add(const summary& other);

    std::uint64_t context; ///< The first rank's is the region's.
    std::uint64_t least_bytes;
    std::uint64_t most_bytes;
    std::uint32_t least_locks;
    std::uint32_t most_locks;
    ranked least_unit;
    ranked most_unit;
    std::int64_t first_with_bytes;
    std::int64_t first_without_memory;
  };

  /// `known` are the ranks whose parts this one is to know.
  explicit part_table(const collective::subgroup& known);

  // Making it. The steps refer to this object.

  part_info& own() { return parts_[own_place_]; }

  /// Adds the steps that give all ranks the summary. No rank ends them before all have begun.
  void add_summing(schedule& plan, std::uint64_t context, bool has_memory);
  void add_gathering(const collective::subgroup& known);

  /// Follows those steps.
  void complete();

  // Using it.

  const summary& all() const { return summary_; }
  const std::vector<int>& known_ranks() const { return ranks_; }

  /// Among the known ranks. All others have the one place after those.
  std::size_t place_of(int rank) const {
    const auto place = static_cast<unsigned>(rank - first_rank_);
    return place < consecutive_ ? place : search(rank);
  }
  bool knows(int rank) const { return place_of(rank) != ranks_.size(); }

  /// For a rank that is not known, it has the most bytes and locks that any part has.
  const part_info& operator[](int rank) const { return parts_[place_of(rank)]; }

  /// False where only the part's owner can tell whether an access is within it.
  bool knows_bounds_of(int rank) const {
    return !(*this)[rank].is_dynamic &&
           (knows(rank) || summary_.least_bytes == summary_.most_bytes);
  }

  bool units_agree() const { return summary_.least_unit.first == summary_.most_unit.first; }

  /// Null if only its owner can tell.
  const part_description* find_exact(int rank);
  const part_description& keep_exact(int rank, const part_description& found);

private:
  [[gnu::noinline]] std::size_t search(int rank) const;

  std::vector<int> ranks_; ///< Ascending.
  int first_rank_;
  unsigned consecutive_ = 0; ///< How many of them follow on from the first.
  std::size_t own_place_;
  std::vector<part_info> parts_;
  summary summary_{};

  std::mutex mutex_;
  std::map<int, part_description> asked_;
};

} // namespace herald::actors
