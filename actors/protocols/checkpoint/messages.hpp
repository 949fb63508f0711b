#pragma once

// What the checkpoint actor and the in-flight logs accept.

#include "actors/protocols/checkpoint/recording.hpp"
#include "actors/protocols/matching/messages.hpp"

namespace herald::actors {

enum class checkpoint_step : std::uint8_t {
  cut,    ///< Completes once all that this rank has sent before has arrived.
  seal,   ///< Completes once the recording holds all that has been caught.
  unmark, ///< All ranks have sealed theirs, so sends need no markers any more.
  replay, ///< Has the recording's messages arrive again.
};

/// The caller gives this to the checkpoint actor, and then to every log. So at each request handler
/// it takes its place among the caller's sends and receives.
struct take_step {
  recording* log;
  checkpoint_step step;
};

/// From each log to the checkpoint actor. `objection` is a literal, or null.
struct step_taken {
  recording* log;
  const char* objection;
};

/// To the log of the first request handler: another rank has made this cut.
struct checkpoint_begun {
  std::uint64_t number;
};

struct checkpoint_ports {
  port<take_step> begin;
  port<step_taken> taken;
  port<checkpoint_begun> announce;
  std::vector<port<take_step>> logs; ///< And the rpc actor, which only objects.
};

} // namespace herald::actors
