#pragma once

#include <mutex>

#include "actors/client/region/region.hpp"
#include "api/shmem/failure.hpp"
#include "api/shmem/heap_blocks.hpp"
#include "memory/shared/program_data.hpp"

namespace herald::shmem {

/// A PE's symmetric heap and its program's variables, which are one part of one region: first the
/// heap, and then the variables. So a symmetric object has the same offset at every PE, whatever
/// its addresses, and all of one PE's accesses to another keep their order.
///
/// The variables' pages are mapped twice: in the part, and where the program has them.
class symmetric_memory {
public:
  struct plan {
    std::size_t heap_bytes;
    bool has_variables; ///< False if the PEs run different programs.
    bool has_other_threads;
  };

  /// The caller then opens `region`.
  symmetric_memory(actors::core& runtime, const actors::communicator& world,
                   memory::program_data program, const plan& wish);

  /// Gives back the heap's memory. The variables stay where they are.
  ~symmetric_memory();

  symmetric_memory(const symmetric_memory&) = delete;
  symmetric_memory& operator=(const symmetric_memory&) = delete;

  actors::region& region() { return *region_; }
  std::span<std::byte> heap() const { return {ranges_[0].start, ranges_[0].bytes}; }

  /// Up to this, an offset in the heap has the same alignment as its address.
  std::size_t heap_alignment() const;

  /// Where bytes lie in a part, if they are symmetric.
  std::optional<std::int64_t> find(const void* first, std::size_t bytes) const {
    for (const range& each : ranges_) {
      const std::size_t at =
          reinterpret_cast<std::uintptr_t>(first) - reinterpret_cast<std::uintptr_t>(each.start);
      if (at < each.bytes && bytes <= each.bytes - at)
        return static_cast<std::int64_t>(each.offset + at);
    }
    return std::nullopt;
  }

  /// The same, but fails the call if they are not. `name` is the parameter's.
  actors::area area_of(const void* first, std::size_t bytes, const char* name) const {
    const std::optional<std::int64_t> offset = find(first, bytes);
    if (!offset) [[unlikely]]
      refuse(first, bytes, name);
    return {*offset, bytes};
  }

  /// True for the program's constants, which every PE has a copy of.
  [[gnu::noinline]] bool is_constant(const void* first, std::size_t bytes) const;

  /// Says which variable this is, under the rules of `actors::condition`.
  void describe(const void* address, actors::awaited_variable& variable) const;

  /// Zeroes some of the heap, with no new memory if it can.
  void clear(std::span<std::byte> bytes) const;

  /// False where adapters may have pinned pages, and would go on using those.
  bool can_discard_pages() const { return !has_adapters_; }

  heap_blocks blocks;
  mutable std::mutex blocks_mutex; ///< Held to change them, since `describe` reads them.

private:
  struct range {
    std::byte* start = nullptr;
    std::size_t bytes = 0;
    std::size_t offset = 0;
  };

  [[noreturn, gnu::noinline]] void refuse(const void* first, std::size_t bytes,
                                          const char* name) const;

  void share_variables(actors::core& runtime, std::uint64_t offset, bool has_other_threads) const;

  /// The heap, and the program's segments. Linkers make one, and another for large arrays.
  std::array<range, 4> ranges_{};
  const memory::program_data program_;
  const bool has_variables_;
  const bool has_adapters_;
  std::optional<actors::region> region_;
};

} // namespace herald::shmem
