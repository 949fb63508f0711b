#pragma once

#include <memory>

#include "transport/service.hpp"
#include "transport/tcp/options.hpp"
#include "transport/transport.hpp"

namespace herald::transport::tcp {

/// Who, of the job, can reach this runtime over TCP. Services open their own ports in any case.
enum class reach { nobody, this_host, all_hosts };

/// Listeners with one new key, at the addresses that the settings choose.
struct listener_set {
  std::vector<std::shared_ptr<service>> listeners;
  std::string address; ///< As `rank_address` reads it. It holds the key.
};

/// Throws `std::runtime_error` if it cannot listen.
listener_set open_listeners(const options& settings, reach who);

/// Makes the transport between hosts, and describes it in `description`.
///
/// A pair has one connection, made on first use. The `transport_info`'s address holds a key that is
/// made for this runtime and that only its job and those it is introduced to can read, so proving
/// it shows both that the dialer is one of them and that it has found the right rank.
///
/// Throws `std::runtime_error` if it cannot listen.
std::unique_ptr<transport> make_transport(const options& settings, peer_id self,
                                          std::size_t job_size, reach who,
                                          transport_info& description);

} // namespace herald::transport::tcp
