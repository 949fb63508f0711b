#pragma once

#include <vector>

#include "transport/verbs/options.hpp"
#include "transport/verbs/port.hpp"

namespace herald::transport::verbs {

/// True if the kernel has any RDMA device, whether or not Herald can use it.
bool has_devices();

/// Opens each port of this host, and chooses among them. They come in the order of their names.
/// Throws `std::runtime_error` if there are none, or if the settings name one that is not there.
std::vector<port> discover_ports(const options& settings);

} // namespace herald::transport::verbs
