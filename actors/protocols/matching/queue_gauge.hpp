#pragma once

#include "actors/kernel/clock.hpp"
#include "memory/counters/counter_page.hpp"

namespace herald::actors {

/// Shows a queue's length, its bytes and the age of its oldest entry.
class queue_gauge {
public:
  queue_gauge(memory::counter_page& page, const clock& time,
              const std::array<memory::metric, 3>& metrics)
      : clock_(time), row_(page.add_row(page.add_shape({}, metrics), {})), cells_((*row_)[0]) {}

  /// Returns the entry's time. Even a rough clock is too dear to read for each entry of a long
  /// queue, so most of those take the time of one a little before them. `ordinal` rises by one
  /// with each entry.
  time_point add(std::uint64_t bytes, std::uint64_t ordinal) {
    const memory::counter cells = cells_;
    cells[length].add();
    cells[total_bytes].add(bytes);
    if (memory::counting && ordinal >= next_reading_) [[unlikely]]
      read_clock(ordinal);
    return latest_;
  }

  /// `queue.oldest()` is what is oldest now, if anything is left. It may be ahead of the gauge,
  /// when several entries go at once.
  template <class Queue>
  void remove(std::uint64_t bytes, const Queue& queue, std::uint64_t entries = 1) {
    const memory::counter cells = cells_;
    const std::uint64_t left = cells[length].get() - entries;
    cells[length].set(left);
    cells[total_bytes].subtract(bytes);
    if (!memory::counting || left > quiet_above_) [[likely]]
      return;
    if (left < short_length) next_reading_ = 0;
    const auto* oldest = queue.oldest();
    show_oldest(oldest != nullptr ? oldest->queued_at : time_point{});
  }

private:
  enum column : std::size_t { length, total_bytes, oldest_time };

  static constexpr std::uint64_t short_length = 4;
  static constexpr unsigned stride = 16;
  static constexpr std::uint64_t always = ~std::uint64_t{0};

  [[gnu::noinline]] void read_clock(std::uint64_t ordinal) {
    const time_point before = std::exchange(latest_, clock_.roughly_now());
    if (latest_ != before) quiet_above_ = always;
    if (cells_[length].get() == 1) show_oldest(latest_);
    next_reading_ = ordinal + (cells_[length].get() < short_length ? 1 : stride);
  }

  void show_oldest(time_point when) {
    cells_[oldest_time].set(static_cast<std::uint64_t>(nanoseconds_of(when)));
    if (when == latest_) quiet_above_ = short_length - 1;
  }

  const clock& clock_;
  std::unique_ptr<memory::counter_row> row_;
  memory::counter cells_; ///< The row's, with one step less to reach them.
  time_point latest_;
  std::uint64_t next_reading_ = 0; ///< The ordinal of the next entry to read the clock.

  /// A removal that leaves more entries than this has no bearing on ages. That needs a long queue
  /// whose entries share one time, and one comparison tests both.
  std::uint64_t quiet_above_ = always;
};

} // namespace herald::actors
