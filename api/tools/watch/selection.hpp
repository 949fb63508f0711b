#pragma once

#include "actors/metrics/snapshot.hpp"

namespace herald::watch {

using actors::snapshot;

/// What a process id stands for when it is a rank's.
enum class extent { that_rank, its_job };

/// The runtimes on this host that belong to a rank or to a launcher, by job and then by rank.
/// Throws `std::runtime_error`, in words for the user, if there are none.
std::vector<snapshot> select(pid_t process, extent wanted);

} // namespace herald::watch
