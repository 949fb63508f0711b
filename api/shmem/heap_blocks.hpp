#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>

namespace herald::shmem {

/// Which bytes of the symmetric heap are given out. Its choices follow from the calls alone, so all
/// PEs make the same. It keeps nothing in the heap, where an overrun would damage it.
class heap_blocks {
public:
  /// Blocks share no cache line.
  static constexpr std::size_t granule = 64;

  struct block {
    std::size_t offset;
    std::size_t bytes;  ///< As it was asked for.
    std::size_t number; ///< It was the first to be taken, or the second, and so on.
  };

  explicit heap_blocks(std::size_t heap_bytes);

  /// From the smallest gap that holds it. `alignment` is a power of two, and `bytes` is not 0.
  std::optional<std::size_t> take(std::size_t bytes, std::size_t alignment);

  // These two are for the start of a block.

  void give_back(std::size_t offset);

  /// Returns false if the block cannot have that size where it lies.
  bool resize(std::size_t offset, std::size_t bytes);

  /// The block that holds a byte.
  std::optional<block> at(std::size_t offset) const;

private:
  void add_gap(std::size_t offset, std::size_t bytes);
  std::size_t remove_gap(std::size_t offset);

  const std::size_t heap_bytes_;
  std::map<std::size_t, block> blocks_;
  std::map<std::size_t, std::size_t> gaps_;               ///< From offsets to sizes. None touch.
  std::set<std::pair<std::size_t, std::size_t>> by_size_; ///< The same, the other way round.
  std::size_t taken_ = 0;
};

} // namespace herald::shmem
