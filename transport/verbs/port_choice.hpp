#pragma once

#include <span>

#include "transport/verbs/options.hpp"
#include "transport/verbs/port.hpp"

namespace herald::transport::verbs {

/// Gives each port an address if it can have one, makes rails of the best, and says why of each.
/// Throws `std::runtime_error` if the settings ask for a port that is not among them.
void choose_rails(std::span<port> ports, const options& settings);

} // namespace herald::transport::verbs
