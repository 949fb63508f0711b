#pragma once

// The sockets that a rank inherits. A wrapper may close them, as Python's `subprocess` does. Under
// Herald's mpiexec the rank then asks for them again, on a socket with a name: it sends a greeting
// with its rank, and gets a `handover` with the descriptors attached.

#include <string>

namespace herald::transport {

/// Holds `DESCRIPTOR:INODE` of a socket to the rank's supervisor.
inline constexpr const char* supervisor_variable = "MPIEXEC_SUPERVISOR";

/// Holds the address at which to ask.
inline constexpr const char* handover_variable = "MPIEXEC_HANDOVER";

/// Says which descriptors are attached, in this order.
struct handover {
  bool has_pmi;
  bool has_supervisor;
};

/// Each is -1 if there is none.
struct launcher_sockets {
  int pmi = -1;
  int supervisor = -1;
};

/// Only the first call looks.
const launcher_sockets& find_launcher_sockets();

/// The value for `supervisor_variable`.
std::string supervisor_address(int socket);

} // namespace herald::transport
