#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "memory/mapping.hpp"
#include "memory/registration_cache.hpp"
#include "memory/spin_lock.hpp"

namespace herald::memory {

/// Opens the heap that a process has open as `file`. Gives no descriptor if that is no heap, or if
/// the system refuses.
descriptor open_heap_of(pid_t process, int file);

/// Where bytes of a shared heap lie, in terms that mean the same to every process on the host.
struct heap_place {
  pid_t process = 0; ///< 0 if nobody else can map them.
  int file = -1;
  std::uint64_t inode = 0; ///< In another namespace, the two numbers may name something else.
  std::uint64_t offset = 0;

  explicit operator bool() const { return process != 0; }
  heap_place operator+(std::uint64_t bytes) const { return {process, file, inode, offset + bytes}; }
};

/// Memory that other processes of the same user can map. Any thread may call it.
///
/// It is one sparse file with no name, which only grows. No offset is used twice, so a mapping that
/// outlasts its span shows zeros, and never somebody else's data. Where the system allows no such
/// file, spans are private memory with no place, which only costs speed.
class shared_heap : public std::enable_shared_from_this<shared_heap> {
public:
  class span;

  /// Whether a span gets its memory at once, or from later calls of `reserve`.
  enum class backing : bool { now, later };

  /// Zeroed pages. Throws `std::bad_alloc` if the host has not that much memory to give.
  span allocate(std::size_t bytes, backing when = backing::now);

  /// Maps part of any process's heap, if the system allows that.
  std::optional<span> map(const heap_place& place, std::size_t bytes);

  /// Gives memory to a part of any process's heap, near the calling thread. Reserved memory never
  /// raises SIGBUS. Returns false if there is not enough.
  static bool reserve(const heap_place& place, std::size_t bytes);

  /// Of bytes that lie within one span. Otherwise the result is empty.
  heap_place place_of(const void* first, std::size_t bytes) const {
    return look_up(first, bytes).first;
  }

  /// A word that names bytes of this heap to a `heap_reader`, or 0. It is never a valid address.
  std::uint64_t token_for(const void* first, std::size_t bytes) const;

  /// It lives here because spans outlast a runtime. Each that is this heap's own vouches for
  /// itself.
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

  std::mutex growth_;
  descriptor file_; ///< Made on first use.
  heap_place end_;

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

private:
  friend shared_heap;

  span(shared_heap& home, mapping pages, const heap_place& place, bool owns);

  std::shared_ptr<shared_heap> home_;
  mapping pages_;
  std::byte* data_;
  heap_place place_;
  bool owns_;
  registration_cache::tenure tenure_;
};

/// The three parts of a token, from the top: a mark, the heap's descriptor, and an offset.
namespace heap_token {

inline constexpr std::uint64_t mark = std::uint64_t{1} << 63;
inline constexpr int offset_bits = 47;
inline constexpr std::uint64_t offset_mask = (std::uint64_t{1} << offset_bits) - 1;
inline constexpr int max_file = 0xffff;

inline bool is_one(std::uint64_t word) {
  return (word & mark) != 0;
}

} // namespace heap_token
} // namespace herald::memory
