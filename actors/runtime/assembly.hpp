#pragma once

#include "actors/operations/communicator_table.hpp"
#include "actors/runtime/actor_system.hpp"
#include "actors/runtime/directory.hpp"

namespace herald::actors {

/// Adds Herald's protocols to a runtime's actors, enters them in `ports`, and starts the system.
void assemble(actor_system& system, directory& ports, communicator_table& communicators,
              const core_options& options, const thread_starter& start_thread);

} // namespace herald::actors
