#pragma once

#include <mutex>

#include "actors/kernel/kernel.hpp"

namespace herald::actors {

/// Counts callers' waits, by length and by call. Any thread may call it.
///
/// A prompt answer comes in less time than a few readings of the clock would take. So a wait is
/// timed once it shows itself to be lengthy, and of the brief ones a sample stands for the rest.
class wait_meter {
public:
  struct stopwatch {
    time_point since = never;
    bool lengthy = false;
  };

  explicit wait_meter(kernel& shared);

  stopwatch start() const {
    const bool sampled = brief_waits_.get() % sample_stride == 0 || kernel_.events.is_tracing();
    return {memory::counting && sampled ? kernel_.time.now() : never};
  }

  void mark_lengthy(stopwatch& watch) const {
    if (watch.since == never) watch.since = kernel_.time.now();
    watch.lengthy = true;
  }

  /// Returns how long the wait has lasted, or zero if it was not timed.
  duration stop(const stopwatch& watch, const char* call) {
    if (watch.since == never) [[likely]] {
      brief_waits_.add_shared();
      return {};
    }
    const time_point now = kernel_.time.now();
    record(watch, now, call);
    return now - watch.since;
  }

  /// The same for a timed wait, if the caller has just read the clock.
  [[gnu::noinline]] void record(const stopwatch& watch, time_point now, const char* call);

private:
  static constexpr std::uint64_t sample_stride = 61;

  struct known_call {
    std::atomic<const char*> name{nullptr};
    std::shared_ptr<memory::counter_row> row;
  };

  const memory::counter_row* row_of(const char* call);

  kernel& kernel_;
  memory::counter histogram_;
  memory::counter brief_waits_;
  memory::row_shape call_shape_;
  std::mutex adding_;
  std::array<known_call, 256> calls_; ///< Filled from the front.
};

} // namespace herald::actors
