#pragma once

// The launcher's process on this host: the one that started this rank.

#include <sys/types.h>

namespace herald::transport {

/// The nearest ancestor that was started without `variable`, which the launcher gives its ranks.
/// That passes over wrapper scripts. 0 if the ancestor is in another PID namespace.
pid_t ancestor_without(const char* variable);

/// Whether `process` is known to be in this process's network namespace.
bool shares_network_with(pid_t process);

/// Waits, for two seconds at most, until the launcher has read what this process has written to
/// its standard output and error. Call it before asking for an abort: Hydra looks at requests
/// before output, and on that one it exits at once.
void await_output_read();

} // namespace herald::transport
