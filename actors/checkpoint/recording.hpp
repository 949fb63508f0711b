#pragma once

#include <string>
#include <vector>

#include "actors/communicator.hpp"

namespace herald::actors {

/// A message that was in flight at a cut: sent before its sender's, and not received before its
/// receiver's.
struct saved_message {
  std::int32_t source;
  std::uint64_t bits;
  std::string payload;

  friend bool operator==(const saved_message&, const saved_message&) = default;
};

/// What one rank's cut catches. It is the request handler's from `action::cut` until `action::seal`
/// has completed, and during `action::replay`.
struct recording {
  communicator team;                     ///< The one whose messages are saved.
  std::vector<saved_message> messages{}; ///< Those from each source are in order.
  std::string objection{};               ///< Why the cut is of no use, if it is not.
};

} // namespace herald::actors
