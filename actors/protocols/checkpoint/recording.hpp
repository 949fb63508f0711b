#pragma once

#include <string>
#include <vector>

#include "actors/operations/communicator.hpp"

namespace herald::actors {

/// A message that was in flight at a cut: sent before its sender's, and not received before its
/// receiver's.
struct saved_message {
  std::int32_t source;
  std::uint64_t bits;
  std::string payload;

  friend bool operator==(const saved_message&, const saved_message&) = default;
};

/// What one rank's cut catches. Its owner leaves it alone from the `cut` step until the `seal` step
/// has completed, and during any other step.
struct recording {
  // The objections that are also made outside the in-flight logs.
  static constexpr const char* crossed_cut =
      "a collective, a partitioned transfer or a call crossed the cut";
  static constexpr const char* pending_receive = "a receive was pending on the communicator";

  communicator comm;                     ///< The one whose messages are saved.
  std::vector<saved_message> messages{}; ///< Those from each source are in order.
  std::string objection{};               ///< Why the cut is of no use, if it is not.

  // The checkpoint actor's, during a step.
  operation* receipt = nullptr;
  std::size_t logs_awaited = 0;
};

} // namespace herald::actors
