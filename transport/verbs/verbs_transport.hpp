#pragma once

#include <memory>
#include <stdexcept>

#include "transport/bootstrap/bootstrap.hpp"
#include "transport/tcp/options.hpp"
#include "transport/transport.hpp"
#include "transport/verbs/options.hpp"

namespace herald::transport::verbs {

/// No port can be used, and one of them is of a kind that this transport is not made for.
struct unsuited_device : std::runtime_error {
  using runtime_error::runtime_error;
};

/// Makes the transport over InfiniBand and RoCE, and describes it in `description`. `control` is
/// for the TCP connections over which its links are agreed.
///
/// Throws `std::runtime_error`, with each port's reason, if there is none that it can use.
std::unique_ptr<transport> make_transport(const options& settings, const tcp::options& control,
                                          const job_place& place, transport_info& description);

} // namespace herald::transport::verbs
