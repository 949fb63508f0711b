#pragma once

#include "actors/kernel/clock.hpp"

namespace herald::actors::rpc {

struct options {
  /// How many calls to one rank a communicator may have under way.
  std::size_t max_calls = 0;

  /// What all callers together may take for arguments, and again for replies.
  std::size_t service_budget_bytes = 0;

  /// How long a client that is in others' way may take nothing before it is disconnected.
  duration stall_timeout{};
};

} // namespace herald::actors::rpc
