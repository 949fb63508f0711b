#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>

#include "memory/cpu/spin_lock.hpp"
#include "memory/fork/fork_copy.hpp"
#include "memory/registration/registration_cache.hpp"

namespace herald::memory {

class peer_heap;

/// Where bytes of a shared heap lie, in terms that mean the same to every process on the host.
struct heap_place {
  std::uint64_t heap = 0; ///< Its file's inode, or 0 if nobody else can map them.
  std::uint64_t offset = 0;

  explicit operator bool() const { return heap != 0; }
  heap_place operator+(std::uint64_t bytes) const { return {heap, offset + bytes}; }
};

/// Memory that other processes can map, once they have been passed its file. Any thread may call
/// it.
///
/// It is one sparse file with no name. No offset is used twice, so a mapping that outlasts its span
/// shows zeros, and never somebody else's data. Where the system allows no such file, spans are
/// private memory with no place, which only costs speed. A forked child's spans are private too.
class shared_heap : public std::enable_shared_from_this<shared_heap> {
public:
  class span;

  /// Whether a span gets its memory at once, or later: from `reserve`, or as it is touched. A
  /// `sparse` one does too, and may be larger than the host's memory.
  enum class backing : std::uint8_t { now, later, sparse };

  shared_heap();

  /// Empty if there is none.
  const descriptor& file() const { return file_; }

  /// Zeroed pages. Throws `std::bad_alloc` if the host has not that much memory to give.
  span allocate(std::size_t bytes, backing when = backing::now);

  /// Lets `map` reach the heap behind `file`, for as long as anybody keeps the result. That is null
  /// for this heap, and if the system refuses.
  std::shared_ptr<const peer_heap> attach(const descriptor& file);

  /// The attached heap that holds a place, or null.
  std::shared_ptr<const peer_heap> attached(const heap_place& place) const;

  /// Maps part of this heap or of an attached one, if the system allows that.
  std::optional<span> map(const heap_place& place, std::size_t bytes);

  /// The same for the heap behind `file`.
  std::optional<span> map(const descriptor& file, const heap_place& place, std::size_t bytes);

  /// Gives memory to a part of the heap behind `file`, near the calling thread. Reserved memory
  /// never raises SIGBUS. Returns false if there is not enough.
  static bool reserve(const descriptor& file, const heap_place& place, std::size_t bytes);

  /// Of bytes that lie within one span. Otherwise the result is empty.
  heap_place place_of(const void* first, std::size_t bytes) const {
    return look_up(first, bytes).first;
  }

  /// A word that names bytes of this heap to a `heap_reader`, or 0. It is never a valid address.
  std::uint64_t token_for(const void* first, std::size_t bytes) const;

  /// The cache lives here because spans outlast a runtime. Each span that this heap allocates
  /// declares itself stable in it.
  registration_cache& registrations() { return registrations_; }

private:
  struct entry {
    std::size_t bytes;
    heap_place place;
    bool is_own;
  };

  /// Also says whether the span is this heap's own.
  std::pair<heap_place, bool> look_up(const void* first, std::size_t bytes) const;
  heap_place next_place(std::size_t bytes);
  std::optional<span> borrow(mapping pages, const heap_place& place);
  bool is_inherited() const { return fork_depth_ != fork_depth; }

  const unsigned fork_depth_ = fork_depth;
  descriptor file_;
  std::uint64_t id_ = 0;
  std::uint64_t file_bytes_ = 0;

  // The fork lock guards these two.
  std::uint64_t end_ = 0;
  std::map<std::uint64_t, std::weak_ptr<const peer_heap>> peers_;

  mutable spin_lock lock_; ///< Actors take it, so it covers no system call.
  std::map<const std::byte*, entry> spans_;

  registration_cache registrations_;
};

/// Owns a mapping of some of a heap, and the memory too if it came from `allocate`.
class shared_heap::span {
public:
  span(span&& other) noexcept = default;
  span& operator=(span&& other) = delete;
  ~span();

  std::byte* data() const { return data_; }
  const heap_place& place() const { return place_; }

  /// Says that the program has the address of a span from `map`, so that a forked child must find
  /// its content there. Otherwise a fork does not copy it.
  void show_to_program() const {
    if (for_children_) for_children_->keep_content();
  }

  /// A core dump would give memory to each of its pages that has none yet.
  void leave_out_of_core_dumps() const { ::madvise(pages_.data(), pages_.size(), MADV_DONTDUMP); }

private:
  friend shared_heap;

  span(shared_heap& home, mapping pages, const heap_place& place, bool owns);

  std::shared_ptr<shared_heap> home_;
  mapping pages_;
  std::byte* data_;
  heap_place place_;
  bool owns_;
  registration_cache::stable_range stable_range_;
  std::unique_ptr<fork_copy> for_children_;
};

/// A token is an offset with this mark.
namespace heap_token {

inline constexpr std::uint64_t mark = std::uint64_t{1} << 63;

inline bool is_one(std::uint64_t word) {
  return (word & mark) != 0;
}

} // namespace heap_token
} // namespace herald::memory
