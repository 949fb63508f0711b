#pragma once

#include <algorithm>
#include <cstdint>

#include "actors/kernel/clock.hpp"
#include "memory/counters/counter.hpp"

namespace herald::actors {

/// Chooses the turns to time. Reading the clock twice takes as long as a small message's turn, so a
/// busy actor is timed about every `spacing`, and a quiet one on every turn.
///
/// An owner that counts turns anyway passes that count, and the sampler then writes nothing. That
/// matters, since the end of a turn waits for each of its stores.
class turn_sampler {
public:
  /// For a turn that has just raised the count.
  bool is_due_at(std::uint64_t count) const { return memory::counting && count >= due_at_; }

  /// For a turn that has not.
  bool is_due(std::uint64_t count = 0) { return memory::counting && count >= --due_at_; }

  /// Notes that the count has risen with no turn.
  void skip(std::uint64_t count) {
    if (memory::counting) due_at_ += count;
  }

  /// Must follow a turn that was due. Returns the busy time of all the turns that it stands for.
  duration account(time_point start, time_point end, bool time_all) {
    const duration gap = std::max(start - std::exchange(last_end_, end), duration(1));
    // The others lay within the gap, even if this one was held up.
    const duration busy = end - start + std::min((end - start) * (stride_ - 1), gap);
    const std::int64_t fitting = std::min(spacing * stride_ / gap, 2 * std::int64_t{stride_});
    // A fixed stride could keep hitting the same step of a program's loop.
    noise_ = noise_ * 1'664'525 + 1'013'904'223;
    const std::int64_t varied = fitting - (noise_ >> 16) % (fitting / 4 + 1);
    stride_ =
        static_cast<std::uint32_t>(time_all ? 1 : std::clamp<std::int64_t>(varied, 1, max_stride));
    due_at_ += stride_;
    return busy;
  }

private:
  static constexpr duration spacing = std::chrono::microseconds(100);
  static constexpr std::int64_t max_stride = 4096;

  std::uint64_t due_at_ = 1;
  std::uint32_t stride_ = 1;
  std::uint32_t noise_ = 0;
  time_point last_end_;
};

} // namespace herald::actors
