#pragma once

#include <string>

namespace herald::transport {

std::string this_host();

/// Whether this is the host's own name, with its domain or without, or one for loopback. No
/// resolver is asked.
bool is_this_host(const std::string& name);

} // namespace herald::transport
