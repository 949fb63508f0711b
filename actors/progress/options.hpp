#pragma once

#include "actors/kernel/clock.hpp"

namespace herald::actors {

/// Who runs the actors.
enum class progress_mode {
  automatic, ///< Callers while they are inside Herald; the runtime's thread when they are not.
  thread,    ///< Only the runtime's thread.
  manual,    ///< Only callers.
};

struct progress_options {
  progress_mode mode{};

  /// How long a waiter looks for work before it sleeps.
  duration spin{};

  /// The same for a rank of a job, while its core is not wanted and that has paid of late.
  duration long_spin{};

  /// How long unfinished transfers wait for a caller before the runtime's thread takes them on.
  duration takeover{};

  /// How long an event queue stays readable after work, so that senders need not ring.
  duration hot_period{};

  /// Whether a caller that keeps coming back may keep an actor's turn.
  bool keeps_turns = false;
};

} // namespace herald::actors
