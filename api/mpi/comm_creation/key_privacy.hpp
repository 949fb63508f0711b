#pragma once

// Introductions hold keys, and the links that carry them may be in the clear: a program's own
// socket, a verbs link, or TCP on a trusted network. So they are sealed under keys that the
// processes agree on first. That keeps out whoever only listens.

#include "api/mpi/comm_creation/intercommunicators.hpp"
#include "transport/secret_key.hpp"

namespace herald::mpi {

/// Agrees on a key with the other leader, and returns an exchange that uses it.
leaders_exchange seal_exchange(leaders_exchange exchange);

/// Gives all members one new key.
transport::secret_key share_key(creation_group& members, int leader);

/// Fails the MPI call if the text has been changed.
std::string unsealed(const transport::secret_key& key, std::string_view text);

} // namespace herald::mpi
