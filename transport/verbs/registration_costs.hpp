#pragma once

// Whether registering a message's memory pays, and with how many adapters.
//
// The figures are UCX's defaults, and no adapter has been measured. A way's cost is the time that
// it takes, and the processor time that it takes from both sides.

#include <algorithm>
#include <cstddef>

namespace herald::transport::verbs {

/// 0 if it is cheaper to stream the bytes through the registered buffers.
constexpr unsigned rails_worth_registering(std::size_t message_bytes, unsigned rails,
                                           unsigned megabits_each) {
  constexpr double registration_ns = 16'000;
  constexpr double registration_ns_per_byte = 0.06;
  constexpr double copy_ns_per_byte = 1 / 5.8;

  const auto bytes = static_cast<double>(message_bytes);
  const double on_one_wire = bytes * 8'000 / std::max(megabits_each, 1'000U);
  const double copying = bytes * copy_ns_per_byte;
  double least = std::max(copying, on_one_wire) + 2 * copying;
  unsigned best = 0;
  for (unsigned count = 1; count <= rails; ++count) {
    // The sender registers all with each adapter first. The receiver registers while data moves.
    const double sender = count * (registration_ns + bytes * registration_ns_per_byte);
    const double receiver = count * registration_ns + bytes * registration_ns_per_byte;
    const double cost = sender + std::max(receiver, on_one_wire / count) + sender + receiver;
    if (cost < least) {
      least = cost;
      best = count;
    }
  }
  return best;
}

} // namespace herald::transport::verbs
