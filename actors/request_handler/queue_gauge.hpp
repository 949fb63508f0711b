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
    const std::uint64_t ahead = length_.get();
    if (memory::counting && (ahead < short_length || ++added_ % stride == 0)) [[unlikely]]
      read_clock(ahead);
    length_.set(ahead + 1);
    bytes_.add(bytes);
    return latest_;
  }

  /// `oldest` is what is oldest now, if anything is left.
  template <class Entry>
  void remove(std::uint64_t bytes, const Entry* oldest) {
    length_.subtract();
    bytes_.subtract(bytes);
    show_oldest(oldest != nullptr ? oldest->queued_at : time_point{});
  }

private:
  static constexpr std::uint64_t short_length = 4;
  static constexpr unsigned stride = 16;

  [[gnu::noinline]] void read_clock(std::uint64_t ahead) {
    latest_ = clock_.roughly_now();
    if (ahead == 0) show_oldest(latest_);
  }

  void show_oldest(time_point when) const {
    oldest_.set(static_cast<std::uint64_t>(nanoseconds_of(when)));
  }

  const clock& clock_;
  memory::counter length_;
  memory::counter bytes_;
  memory::counter oldest_;
  time_point latest_;
  unsigned added_ = 0;
};

} // namespace herald::actors
