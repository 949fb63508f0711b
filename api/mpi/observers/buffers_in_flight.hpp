#pragma once

// The program's buffers that belong to MPI for now. None may overlap one that MPI writes, and one
// that MPI reads must not change. Any thread may call these.

#include <memory>
#include <vector>

#include "api/mpi/common/observer.hpp"
#include "api/mpi/observers/call_site.hpp"

namespace herald::mpi::observers {

/// The bytes that one call reads or writes.
class byte_set {
public:
  void add(const memory::buffer& data);

  /// Must follow `add`, before any other call.
  void sort();

  bool empty() const { return blocks_.empty(); }
  std::uintptr_t low() const { return blocks_.front().first; }
  std::uintptr_t high() const { return blocks_.back().second; }

  bool overlaps(const byte_set& other) const;
  std::size_t checksum() const;

private:
  /// A layout with more blocks is checked only that far.
  static constexpr std::size_t max_blocks = 1 << 20;

  std::vector<std::pair<std::uintptr_t, std::uintptr_t>> blocks_;
};

struct call_buffers {
  byte_set read;
  byte_set written;
};

/// For a call that is done with its buffers when it returns.
void check_overlaps(const call_buffers& used, const call_site& site);

/// Buffers that stay in use after their call. Making one checks for overlaps too.
class flight {
public:
  flight(std::shared_ptr<const call_buffers> used, const call_site& site);
  flight(const flight&) = delete;
  flight& operator=(const flight&) = delete;
  ~flight() { release(); }

  /// Gives the buffers back to the program, and checks that it has not changed those that are read.
  /// Only the first call of this or of `release` counts.
  void land();
  bool release();

  bool is_over() const { return is_over_; }
  const call_site& site() const { return site_; }

private:
  const std::shared_ptr<const call_buffers> used_;
  const call_site& site_;
  const std::size_t checksum_;
  std::atomic<bool> is_over_{false};
};

/// A one-sided access keeps its buffers until a call that completes it.
void keep_until_synchronised(std::uintptr_t window, int target, std::shared_ptr<flight> access);

/// With no target, it is for all.
void land_accesses(std::uintptr_t window, std::optional<int> target);

} // namespace herald::mpi::observers
