#pragma once

#include <cstdint>
#include <map>

namespace herald::actors {

/// The contexts of communicators that have gone, in bounded memory.
///
/// Those that one rank has made one after another take one entry, so a program that makes and frees
/// communicators in a loop needs few. Past the limit, the older half is forgotten.
class context_set {
public:
  explicit context_set(std::uint32_t job_size) : job_size_(job_size) {}

  std::size_t entries() const { return runs_.size(); }

  /// Any subcontext stands for its communicator.
  bool contains(std::uint64_t context) const;
  void add(std::uint64_t context);

  static constexpr std::size_t max_entries = 4096;

private:
  /// The rank that has made a context, and how many it had made before.
  using origin = std::pair<std::uint64_t, std::uint64_t>;

  struct run {
    std::uint64_t last; ///< Of the counts. The first is in its key.
    std::uint64_t added_at;
  };

  origin origin_of(std::uint64_t context) const;

  std::uint32_t job_size_;
  std::map<origin, run> runs_;
  std::uint64_t additions_ = 0;
};

} // namespace herald::actors
