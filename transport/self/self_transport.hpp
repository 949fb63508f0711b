#pragma once

#include <memory>

#include "transport/transport.hpp"

namespace herald::transport::self {

/// Makes the transport from a runtime to itself, and describes it in `description`. With it,
/// messages to oneself follow the same protocols as all others, and need nothing of the system.
std::unique_ptr<transport> make_transport(transport_info& description);

} // namespace herald::transport::self
