#pragma once

#include <algorithm>
#include <cstdint>

#include "actors/clock.hpp"
#include "memory/counter.hpp"

namespace herald::actors {

/// Chooses the turns to time. Reading the clock twice takes as long as a small message's turn, so a
/// busy actor is timed about every `spacing`, and a quiet one on every turn.
class turn_sampler {
public:
  bool is_due() { return memory::counting && --countdown_ == 0; }

  /// Must follow a turn that was due. Returns the busy time of all the turns that it stands for.
  duration account(time_point start, time_point end, bool time_all) {
    const duration gap = std::max(start - std::exchange(last_end_, end), duration(1));
    // The others lay within the gap, even if this one was held up.
    const duration busy = end - start + std::min((end - start) * (stride_ - 1), gap);
    const std::int64_t fitting = std::min(spacing * stride_ / gap, 2 * std::int64_t{stride_});
    // A fixed stride could keep hitting the same step of a program's loop.
    noise_ = noise_ * 1'664'525 + 1'013'904'223;
    const std::int64_t varied = fitting - (noise_ >> 16) % (fitting / 4 + 1);
    countdown_ = stride_ =
        static_cast<std::uint32_t>(time_all ? 1 : std::clamp<std::int64_t>(varied, 1, max_stride));
    return busy;
  }

private:
  static constexpr duration spacing = std::chrono::microseconds(100);
  static constexpr std::int64_t max_stride = 4096;

  std::uint32_t countdown_ = 1;
  std::uint32_t stride_ = 1;
  std::uint32_t noise_ = 0;
  time_point last_end_;
};

} // namespace herald::actors
