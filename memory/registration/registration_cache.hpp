#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <span>

namespace herald::memory {

/// Keeps memory registered with adapters between uses. Any thread may call it.
///
/// A registration names pages, so it goes stale once others take their addresses, and without
/// allocator hooks nobody hears of that. So this caches only memory whose owner has declared it
/// stable, and drops it when that declaration ends.
class registration_cache {
public:
  /// Memory is registered in blocks, counted from the start of a stable range. So transfers that
  /// lie near each other share an entry, and a small one from a huge range pins little.
  static constexpr std::size_t block_bytes = 2 << 20;

  /// Adapters have room for only so many registrations, however small.
  static constexpr std::size_t max_blocks = 1024;

  /// A promise that some memory keeps its pages. Release it before the memory is freed, and before
  /// the cache is destroyed.
  using stable_range = std::shared_ptr<const void>;

  using registration = std::shared_ptr<const void>;

  struct block {
    std::span<std::byte> bytes;
    registration made; ///< It stays good for its holder, even if the cache drops it.
    bool was_kept = false;
  };

  /// Has no effect on bytes that overlap some which have been declared stable already.
  stable_range declare_stable(std::span<std::byte> bytes);

  bool overlaps_stable(std::span<std::byte> bytes) const;

  /// The blocks around `wanted` as one, which `make` registers unless that is kept. Entries with
  /// another `purpose`, such as another adapter, are apart. There is no registration if the bytes
  /// are not within one stable range, if the limit is below their blocks' size, or if `make` has
  /// none.
  block find(std::span<const std::byte> wanted, unsigned purpose,
             const std::function<registration(std::span<std::byte>)>& make);

  /// True if `find` could keep those.
  bool can_keep(std::span<const std::byte> wanted) const;

  /// Drops the least recently used blocks as needed. At first the limit is 0.
  void set_limit(std::size_t bytes);

  /// Drops them all, and says whether there were any.
  bool clear();

  std::size_t kept_bytes() const;

private:
  struct range {
    std::span<std::byte> bytes;
    std::uint64_t serial;
  };

  using key = std::tuple<const std::byte*, std::size_t, unsigned>;

  struct entry {
    key name;
    block kept;
  };

  /// Deregistering is a system call, so entries leave in such a list and end after the lock.
  using entry_list = std::list<entry>;

  const range* range_at(const std::byte* address) const;
  std::span<std::byte> blocks_around(std::span<const std::byte> wanted) const;
  bool overlaps_range(std::span<std::byte> bytes) const;
  void forget(std::span<std::byte> bytes);
  void evict(entry_list::iterator which, entry_list& leaving);
  void trim(std::size_t bytes, entry_list& leaving);

  mutable std::mutex mutex_;
  std::map<const std::byte*, range> ranges_;
  std::uint64_t next_serial_ = 0;
  entry_list by_age_; ///< The least recently used comes first.
  std::map<key, entry_list::iterator> by_name_;
  std::size_t kept_bytes_ = 0;
  std::size_t limit_bytes_ = 0;
};

} // namespace herald::memory
