#pragma once

#include <cstddef>

namespace herald::actors {

/// How a bulk transfer moves its data.
enum class large_path {
  automatic,
  stream, ///< The sender copies it into the link while the receiver copies it out.
  pull,   ///< The receiver copies it from the sender's memory, where that is allowed.
  push,   ///< The sender's adapter writes it into the receiver's memory, where there is one.
};

/// Registering memory costs system calls on both sides, so smaller payloads stream unless a setting
/// asks for another path.
inline constexpr std::size_t least_registered_bytes = 256 << 10;

struct protocol_options {
  /// Messages up to this size travel at once. Larger ones wait for their receive.
  std::size_t eager_limit_bytes = 0;

  /// The memory that unmatched eager messages may take at one receiver.
  std::size_t unexpected_budget_bytes = 0;

  /// How many unmatched envelopes without their payloads one receiver keeps.
  std::size_t max_envelopes = 0;

  /// The memory that one client's messages and arguments may take, and again its replies.
  std::size_t client_budget_bytes = 0;

  large_path path{};

  /// The job is meant to outlive a rank that fails.
  bool keeps_going = false;

  /// The most that one rank saves of messages in flight, in one checkpoint.
  std::size_t checkpoint_budget_bytes = 0;
};

} // namespace herald::actors
