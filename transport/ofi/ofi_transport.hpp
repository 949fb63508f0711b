#pragma once

#include <memory>

#include "transport/bootstrap/bootstrap.hpp"
#include "transport/ofi/options.hpp"
#include "transport/tcp/options.hpp"
#include "transport/transport.hpp"

namespace herald::transport::ofi {

/// True if this host has a Slingshot adapter, which is no RDMA device to the kernel.
bool has_slingshot();

/// Makes the transport over libfabric, and describes it in `description`, whose scope names the
/// provider. `control` is for the TCP connections over which its links are agreed.
///
/// Throws `std::runtime_error` if there is no provider that it can use.
std::unique_ptr<transport> make_transport(const options& settings, const tcp::options& control,
                                          const job_place& place, transport_info& description);

} // namespace herald::transport::ofi
