#pragma once

#include <cstddef>
#include <memory>
#include <vector>

namespace herald::memory {

/// Where the bytes of one element of a data type lie, relative to the element's address.
///
/// A layout is a list of runs of evenly spaced blocks, so a regular type takes constant memory
/// however many blocks it has. Packing can start and stop at any byte. Layouts never change.
class layout {
public:
  struct piece {
    std::ptrdiff_t offset;
    std::size_t bytes;
  };

  /// A record of plain pieces, given in ascending order, that repeats every `extent` bytes.
  static layout record(const std::vector<piece>& pieces, std::ptrdiff_t extent);

  /// `count` copies of `element`, `stride` bytes apart. Throws `std::overflow_error` if its size
  /// or span would not fit 63 bits.
  static layout repeat(const layout& element, std::size_t count, std::ptrdiff_t stride);

  /// The bytes of data in one element.
  std::size_t size() const { return size_; }

  /// The element's bounds, padding included. Consecutive elements lie `extent` apart.
  std::ptrdiff_t lower_bound() const { return bounds_.low; }
  std::ptrdiff_t extent() const { return bounds_.high - bounds_.low; }

  /// The bounds of the bytes that really hold data.
  std::ptrdiff_t true_lower_bound() const { return true_bounds_.low; }
  std::ptrdiff_t true_extent() const { return true_bounds_.high - true_bounds_.low; }

  /// True if an array of these elements is one block that starts at the array's address.
  bool dense() const { return dense_; }

  /// Copies `bytes` of the packed form of the array at `base`, starting `skip` bytes into it.
  [[gnu::noinline]] void pack(const std::byte* base, std::size_t skip, std::byte* out,
                              std::size_t bytes) const;
  [[gnu::noinline]] void unpack(std::byte* base, std::size_t skip, const std::byte* in,
                                std::size_t bytes) const;

private:
  struct run {
    std::ptrdiff_t offset;
    std::ptrdiff_t stride;
    std::size_t count;
    std::size_t block_bytes;
    std::shared_ptr<const layout> block; ///< The shape of each block; null for plain bytes.
  };

  struct span {
    std::ptrdiff_t low = 0;
    std::ptrdiff_t high = 0;

    /// The span that `count` copies of this one cover, `stride` apart.
    span repeated(std::size_t count, std::ptrdiff_t stride) const;
  };

  template <class Mover>
  class walker;

  void classify();

  std::vector<run> runs_;
  std::size_t size_ = 0;
  span bounds_;
  span true_bounds_;
  bool dense_ = true;
};

} // namespace herald::memory
