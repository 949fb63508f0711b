#pragma once

// What the failure detector, the revocation and agreement actors, and the recovery filters accept.

#include "actors/kernel/port.hpp"
#include "actors/protocols/matching/messages.hpp"

namespace herald::actors {

struct agreement;

/// Links to the neighbours. `receipt` completes once each has answered, or is lost.
struct connect_neighbours {
  operation* receipt;
};

/// `receipt`, if there is one, completes once the request handlers have been told.
struct revoke_context {
  std::uint64_t context;
  operation* receipt;
};

/// From the revocation actor to the extensions of every request handler.
struct context_revoked {
  std::uint64_t context;
};

/// From now on, each rank that has failed is told of in a message on the world's
/// `subcontext::notices`. That rank is its source, the outcome its match bits, and the cause its
/// text.
struct announce_failures {};

struct start_agreement {
  agreement* target;
};

struct recovery_ports {
  port<connect_neighbours> connect;
  port<revoke_context> revoke;
  port<announce_failures> announce;
  port<start_agreement> agree;
  std::vector<port<forget_context>> forget; ///< Besides a context's request handler.
  std::vector<port<context_revoked>> subscribers;
};

} // namespace herald::actors
