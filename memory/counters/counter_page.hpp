#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "memory/counters/counter.hpp"

namespace herald::memory {

class page_store;

/// The blocks of opaque bytes that a counter page carries for the layers above, beside its numbers.
/// A reader gets one whole version of a block, or none.
enum class notice : unsigned { identity, waits, calls };

/// The metrics that each of several like things has, such as peers.
struct row_shape {
  std::uint32_t first_metric;
  std::uint32_t metric_count;
  std::uint32_t cells;
  std::uint32_t max_rows = ~0U; ///< Readers do not see any beyond this many.
};

/// One such thing's numbers, in the order of its shape. Readers see them while this lives.
class counter_row {
public:
  counter_row(std::shared_ptr<page_store> store, const row_shape& shape, std::string_view key);
  counter_row(const counter_row&) = delete;
  counter_row& operator=(const counter_row&) = delete;
  ~counter_row();

  counter operator[](std::size_t offset) const { return counter(cells_[offset]); }

  /// False if the page had no room for it. Then no reader sees it.
  bool is_listed() const { return !unlisted_; }

  /// Fills the text that takes `cells` cells from `offset` on. What does not fit is left off.
  void set_text(std::size_t offset, std::size_t cells, std::string_view text) const;

private:
  std::shared_ptr<page_store> store_;
  row_shape shape_;
  std::uint32_t index_ = 0;
  std::unique_ptr<cell[]> unlisted_; ///< Stands in if the page is full.
  cell* cells_;
};

/// A runtime's counters, in a segment that describes itself. Other processes of the same user
/// read it through /proc, with no help from this one, which may be stuck or stopped.
///
/// A number belongs to a `scope`, such as "actor", and to one `key` in it, such as "shm". Both are
/// empty for the runtime as a whole. Any thread may call it.
class counter_page {
public:
  counter_page();

  /// Adds a number for good. Throws `std::length_error` if there is no room.
  counter add(std::string_view scope, std::string_view key, const metric& what);
  counter add(const metric& what) { return add({}, {}, what); }

  /// Keeps the numbers that are added next off the cache lines of those before.
  void change_writer();

  row_shape add_shape(std::string_view scope, std::span<const metric> columns);
  std::unique_ptr<counter_row> add_row(const row_shape& shape, std::string_view key) const {
    return std::make_unique<counter_row>(store_, shape, key);
  }

  /// Replaces a notice, unless it is too long. Each notice has one writer at a time.
  void post(notice which, std::string_view bytes);

  /// A copy of the page, for `decode_page`.
  std::string capture() const;

private:
  std::shared_ptr<page_store> store_;
};

} // namespace herald::memory
