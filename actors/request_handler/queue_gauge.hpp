#pragma once

#include "actors/clock.hpp"
#include "memory/counter_page.hpp"

namespace herald::actors {

/// Shows a queue's length, its bytes and the age of its oldest entry.
class queue_gauge {
public:
  queue_gauge(memory::counter_page& page, const clock& time,
              const std::array<memory::metric, 3>& metrics)
      : clock_(time),
        length_(page.add(metrics[0])),
        bytes_(page.add(metrics[1])),
        oldest_(page.add(metrics[2])) {}

  /// Returns the entry's time. Even a rough clock is too dear to read for each entry of a long
  /// queue, so most of those take the time of one a little before them.
  time_point add(std::uint64_t bytes) {
    length_.add();
    bytes_.add(bytes);
    if (memory::counting && --until_reading_ == 0) [[unlikely]]
      read_clock();
    return latest_;
  }

  /// `queue.oldest()` is what is oldest now, if anything is left. It may be ahead of the gauge,
  /// when several entries go at once.
  template <class Queue>
  void remove(std::uint64_t bytes, const Queue& queue) {
    const std::uint64_t left = length_.get() - 1;
    length_.set(left);
    bytes_.subtract(bytes);
    if (!memory::counting || left > quiet_above_) [[likely]]
      return;
    if (left < short_length) until_reading_ = 1;
    const auto* oldest = queue.oldest();
    show_oldest(oldest != nullptr ? oldest->queued_at : time_point{});
  }

private:
  static constexpr std::uint64_t short_length = 4;
  static constexpr unsigned stride = 16;
  static constexpr std::uint64_t always = ~std::uint64_t{0};

  [[gnu::noinline]] void read_clock() {
    const time_point before = std::exchange(latest_, clock_.roughly_now());
    if (latest_ != before) quiet_above_ = always;
    if (length_.get() == 1) show_oldest(latest_);
    until_reading_ = length_.get() < short_length ? 1 : stride;
  }

  void show_oldest(time_point when) {
    oldest_.set(static_cast<std::uint64_t>(nanoseconds_of(when)));
    if (when == latest_) quiet_above_ = short_length - 1;
  }

  const clock& clock_;
  memory::counter length_;
  memory::counter bytes_;
  memory::counter oldest_;
  time_point latest_;
  unsigned until_reading_ = 1;

  /// A removal that leaves more entries than this has no bearing on ages. That needs a long queue
  /// whose entries share one time, and one comparison tests both.
  std::uint64_t quiet_above_ = always;
};

} // namespace herald::actors
