#pragma once

#include <cstdint>
#include <optional>

#include "actors/operations/operation.hpp"
#include "actors/protocols/collective/reduction.hpp"

namespace herald::actors {

/// Some bytes of one rank's part of a region: a block, or an array of some layout.
struct area {
  struct bounds {
    std::int64_t low;
    std::int64_t high;
  };

  /// Of an area that is not empty. There are none if they would not fit 63 bits.
  std::optional<bounds> reach() const {
    if (shape != nullptr) [[unlikely]]
      return reach_of_array();
    std::int64_t high = 0;
    if (__builtin_add_overflow(offset, size, &high)) return std::nullopt;
    return bounds{offset, high};
  }

  bool lies_within(std::uint64_t bytes) const {
    const std::optional<bounds> found = reach();
    return found && found->low >= 0 && static_cast<std::uint64_t>(found->high) <= bytes;
  }

  /// `part` is null where offsets are addresses.
  memory::buffer in(std::byte* part) const {
    return {memory::displaced(part, offset), size, shape};
  }

  /// The same bytes with no layout, if they happen to be one block.
  area simplified() const {
    std::int64_t first = 0;
    const bool is_block = shape != nullptr && shape->one_block(size) &&
                          !__builtin_add_overflow(offset, shape->true_lower_bound(), &first);
    return is_block ? area{first, size} : *this;
  }

  [[gnu::noinline]] std::optional<bounds> reach_of_array() const;

  std::int64_t offset = 0;
  std::size_t size = 0; ///< Packed.
  const memory::layout* shape = nullptr;
};

/// What an update does to each element.
struct arithmetic {
  /// The face's own numbers for the type and the operator. They are all that travels.
  struct name {
    std::uint32_t type = 0;
    std::uint32_t op = 0;
  };

  enum class effect : std::uint8_t { combine, replace, keep };

  /// How the processor does it atomically. Only integers of up to 8 bytes have any but `none`.
  enum class instruction : std::uint8_t { none, exchange, add, bit_and, bit_or, bit_xor, loop };

  static constexpr std::size_t max_element_bytes = 32;

  bool is_atomic_at(const std::byte* target) const {
    return atomic != instruction::none &&
           (reinterpret_cast<std::uintptr_t>(target) & (element->size() - 1)) == 0;
  }

  name called;
  effect does = effect::keep;
  const memory::layout* element = nullptr; ///< It lives as long as the runtime.
  reduction::kernel combine = nullptr;
  reduction::kernel multiply = nullptr; ///< For a scale factor, if the type takes one.
  instruction atomic = instruction::none;
};

/// Gives a name's meaning, if it has one. The RMA target calls it, on any thread.
using arithmetic_finder = std::optional<arithmetic> (*)(arithmetic::name called);

enum class lock_mode : std::uint8_t { exclusive, shared };

enum class verb : std::uint8_t {
  put,
  get,
  update,
  lock,
  unlock,      ///< Flushes as well.
  flush,       ///< Ends once earlier accesses are complete at their target, and gives their error.
  flush_local, ///< The same, once their buffers are free.
  forget,      ///< A local flush, after which the RMA origin knows nothing of the region.
};

inline constexpr int every_rank = -1;

/// One thing that an origin does to a target's part of a region. It borrows all that it points to.
struct access {
  template <class Description>
  static access describing(int rank, Description& answer) {
    const memory::buffer result = memory::buffer::of(&answer, sizeof answer);
    return {.what = verb::get,
            .rank = rank,
            .where = {0, result.size},
            .result = result,
            .describes = true};
  }

  verb what;
  int rank; ///< The target. A flush may have `every_rank`.
  area where{};

  /// As large as `where`. But an update may have less, and then only fetches the rest.
  memory::buffer source{};

  /// As large as `where`. An update that has one gets the old values.
  memory::buffer result{};

  /// A put's tag for an empty message to its target, which follows the data.
  std::optional<std::uint64_t> notice{};

  // For an update. Each of the last two is one element.
  const arithmetic* how = nullptr;
  const std::byte* scale = nullptr;    ///< The source is multiplied by this first.
  const std::byte* expected = nullptr; ///< One element is replaced, if it has these bytes.

  // For locking and unlocking.
  std::uint32_t lock = 0;
  lock_mode mode = lock_mode::exclusive;

  /// A shared lock may pass those who wait. That is for one who holds another already, since two
  /// sharers could each wait behind a writer that waits for the other.
  bool overtakes = false;

  bool flushes_all = false; ///< An unlock first flushes every rank, and not just its own.

  bool copies_source = false; ///< The source is one small block, and is not borrowed.

  bool describes = false; ///< A get fetches the `part_description`, and none of the part.

  bool moves_data() const { return what <= verb::update; }
  bool fetches() const { return result.size != 0; }
};

/// Why an access failed, or the making of a region.
struct access_fault {
  explicit operator bool() const { return result != outcome::success; }

  outcome result = outcome::success;
  int rank = 0; ///< The target, or the rank that had no memory.
  const peer_failure* peer = nullptr;
};

} // namespace herald::actors
