#pragma once

#include <map>
#include <set>

#include "actors/network/connection_manager/peer_table.hpp"
#include "actors/operations/communicator.hpp"
#include "actors/protocols/rma/control_block.hpp"
#include "memory/cpu/spin_lock.hpp"
#include "memory/registration/remote_key.hpp"

namespace herald::actors {

/// What an origin may ask about a part.
struct part_description {
  std::uint64_t bytes;
  std::uint64_t unit;
  memory::remote_address registered; ///< It has keys if adapters may reach the part.
  std::uint32_t locks;
  bool is_dynamic;
  std::array<char, 3> unused;
};

/// This rank's own part of a region, as its RMA target sees it. Any thread may call it.
class exposure {
public:
  /// Says whether the part holds all of an area that is not empty.
  bool holds(const area& where) const { return holds(where, 0, where.size); }

  /// The same for some of its packed bytes. It may refuse them for the sake of the others.
  bool holds(const area& where, std::size_t skip, std::size_t bytes) const;

  // For a dynamic part. These return false for an overlap, and for a block that is not attached.
  bool attach(std::int64_t address, std::size_t bytes);
  bool detach(std::int64_t address);

  /// Null unless this rank of the region has failed.
  const peer_failure* failure_of(int member) const {
    return peers->confirmed_failure_of(members.peer(member));
  }

  /// Tries for a moment to take any part's update lock, and takes it over from a rank that has
  /// failed. That one's update may have reached only some of its elements.
  bool try_lock(update_lock& lock) const {
    if (lock.try_lock(rank)) return true;
    const int holder = lock.holder();
    return members.contains(holder) && failure_of(holder) != nullptr && lock.pass(holder, rank);
  }

  /// For the RMA target, once it has finished with a put or a request that gets no answer.
  void count_unanswered(bool is_admitted) const {
    if (!is_admitted) has_refused = true;
    served_unanswered.store(served_unanswered.load(std::memory_order_relaxed) + 1,
                            std::memory_order_release);
  }

  mutable std::atomic<std::uint64_t> served_unanswered{0};
  mutable std::atomic<bool> has_refused{false};

  /// The region's context. It is 0 at first, and is set before any origin can use the region.
  std::atomic<std::uint64_t> key{0};

  // These never change once it is exposed.
  group members{0};
  int rank = 0;
  const peer_table* peers = nullptr;
  const part_description* description = nullptr;
  std::byte* data = nullptr;
  std::size_t size = 0;
  bool is_dynamic = false; ///< It consists of what is attached, and its offsets are addresses.
  control_block* control = nullptr;
  std::size_t locks = 0;
  arithmetic_finder find_arithmetic = nullptr;

private:
  bool is_attached(std::int64_t low, std::int64_t high) const;

  mutable memory::spin_lock lock_;
  std::map<std::int64_t, std::int64_t> attached_; ///< From each block's start to its end.
  std::multiset<std::int64_t> empty_;             ///< Empty blocks may lie anywhere.
};

} // namespace herald::actors
