#pragma once

// The two floating-point formats of 16 bits.

#include <bit>
#include <cmath>
#include <cstdint>

namespace herald::mpi {

#if defined(__x86_64__)
using half_float = _Float16;
#else
using half_float = __fp16;
#endif

/// The upper half of a `float`, in which its arithmetic is done.
class brain_float {
public:
  /// Rounds to the nearest, and a tie to the even.
  explicit brain_float(float value) {
    constexpr std::uint32_t quiet = 1 << 22;
    const auto wide = std::bit_cast<std::uint32_t>(value);

    bits_ = static_cast<std::uint16_t>(
        (std::isnan(value) ? wide | quiet : wide + 0x7fff + (wide >> 16 & 1)) >> 16);
  }

  operator float() const { return std::bit_cast<float>(std::uint32_t{bits_} << 16); }

private:
  std::uint16_t bits_;
};

} // namespace herald::mpi
