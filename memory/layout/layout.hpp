#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <vector>

namespace herald::memory {

/// Where the bytes of one element of a data type lie, relative to the element's address.
///
/// A layout is a list of runs of evenly spaced blocks, so a regular type takes constant memory
/// however many blocks it has. Packing can start and stop at any byte, and finds its place in
/// logarithmic time. Layouts never change, and copies share their runs. Whatever makes one throws
/// `std::overflow_error` if its size or a bound would not fit 63 bits.
class layout {
public:
  class builder;

  struct piece {
    std::ptrdiff_t offset;
    std::size_t bytes;
  };

  /// A record of plain pieces that repeats every `extent` bytes.
  static layout record(const std::vector<piece>& pieces, std::ptrdiff_t extent);

  /// One block of plain bytes.
  static layout plain(std::size_t bytes);

  /// `count` copies of `element`, `stride` bytes apart.
  static layout repeat(const layout& element, std::size_t count, std::ptrdiff_t stride);

  /// A copy of `element` at each offset, in their order.
  static layout indexed(const layout& element, std::vector<std::ptrdiff_t> offsets);

  /// The same bytes within fixed bounds. In a layout made of several, only fixed bounds count, if
  /// there are any.
  layout resized(std::ptrdiff_t lower_bound, std::ptrdiff_t extent) const;

  /// The same with its extent rounded up, as a compiler pads a struct. Fixed bounds stay.
  layout padded(std::size_t alignment) const;

  /// The bytes of data in one element.
  std::size_t size() const { return size_; }

  /// The element's bounds, padding included. Consecutive elements lie `extent` apart, which may be
  /// negative, and less than `true_extent`.
  std::ptrdiff_t lower_bound() const { return bounds_.low; }
  std::ptrdiff_t extent() const { return bounds_.high - bounds_.low; }

  /// The bounds of the bytes that really hold data.
  std::ptrdiff_t true_lower_bound() const { return true_bounds_.low; }
  std::ptrdiff_t true_extent() const { return true_bounds_.high - true_bounds_.low; }

  /// True if the first `bytes` of an array's packed form are one block, at `true_lower_bound`.
  bool one_block(std::size_t bytes) const { return bytes <= unbroken_bytes_; }

  /// True if an array of these elements is one block that starts at the array's address.
  bool dense() const { return size_ == 0 || (one_block(size_ + 1) && true_bounds_.low == 0); }

  /// True if each of an element's bytes lies after the one before it in the packed form.
  bool ascending() const { return ascending_; }

  /// How many runs and listed offsets describe it.
  std::size_t entries() const;

  /// Appends words from which `described_by` makes a layout of the same bytes and extent. That
  /// throws `std::invalid_argument` for words that are none.
  void describe(std::vector<std::ptrdiff_t>& words) const;
  static layout described_by(std::span<const std::ptrdiff_t> words);

  /// Copies `bytes` of the packed form of the array at `base`, starting `skip` bytes into it.
  /// `base` is null where the offsets are addresses.
  [[gnu::noinline]] void pack(const std::byte* base, std::size_t skip, std::byte* out,
                              std::size_t bytes) const;
  [[gnu::noinline]] void unpack(std::byte* base, std::size_t skip, const std::byte* in,
                                std::size_t bytes) const;

  /// Says where those same bytes lie, in packed order and relative to the array's address. Pieces
  /// that touch come as one.
  void for_each_piece(std::size_t skip, std::size_t bytes,
                      const std::function<void(piece)>& visit) const;

private:
  struct shape;

  struct run {
    std::ptrdiff_t offset;
    std::ptrdiff_t stride; ///< 0 for a single block.
    std::size_t count;
    std::size_t block_bytes;
    std::shared_ptr<const shape> block; ///< The shape of each block; null for plain bytes.
    std::size_t start = 0;              ///< The packed bytes in the runs before this one.

    bool one_plain_block() const { return count == 1 && !block; }
  };

  struct shape {
    std::vector<run> runs; ///< None is empty.

    /// If there are any, there is one run, whose blocks lie at these offsets from its own.
    std::vector<std::ptrdiff_t> places;

    const run* only_run() const { return runs.size() == 1 && places.empty() ? &runs[0] : nullptr; }
    std::size_t entries() const;
    void describe(std::vector<std::ptrdiff_t>& words) const;
  };

  struct span {
    std::ptrdiff_t low = 0;
    std::ptrdiff_t high = 0;
  };

  template <class Mover>
  class walker;

  /// Checks the bounds, and works out what follows from them.
  void classify();

  std::shared_ptr<const shape> shape_; ///< Null if there is no data.
  std::size_t size_ = 0;
  std::size_t unbroken_bytes_ = 0;
  span bounds_;
  span true_bounds_;
  bool fixed_ = false;
  bool ascending_ = true;
};

/// Joins layouts into one, and finds what is regular in the result.
class layout::builder {
public:
  /// Appends `count` copies of `element`, `stride` bytes apart, the first at `offset`.
  builder& add(std::ptrdiff_t offset, const layout& element, std::size_t count = 1,
               std::ptrdiff_t stride = 0);

  /// Leaves the builder spent.
  layout finish();

private:
  friend layout;

  static run run_of(const layout& element, std::size_t count, std::ptrdiff_t stride);
  static std::shared_ptr<const shape> shape_of(std::vector<run> runs);

  void cover(std::ptrdiff_t offset, const layout& element, std::ptrdiff_t reach);
  void append(run next);
  void merge_last();

  layout made_;
  std::vector<run> runs_;
};

} // namespace herald::memory
