#pragma once

#include <chrono>
#include <cstddef>
#include <memory>

#include "transport/transport.hpp"

namespace herald::transport::shm {

struct options {
  /// The most memory that this runtime gives to the wide arenas of its rings.
  std::size_t wide_budget_bytes = 0;

  /// Whether `read` may try cross-memory attach.
  bool cross_memory = false;

  /// How long a shortage of descriptors may hold up a link.
  std::chrono::steady_clock::duration connect_timeout{};

  peer_id self{}; ///< This runtime's id in its job.
  std::uint32_t job_size = 1;
  std::uint32_t ranks_on_host = 1;
};

/// Makes the transport for runtimes on one host, and describes it in `description`.
///
/// A link is a Unix socket, which carries frames from the start, so connecting waits for no answer.
/// Ranks then write to each other's inboxes, and the busiest links get rings. link.hpp has more.
///
/// Throws `std::system_error` if the system lacks something that the transport needs.
std::unique_ptr<transport> make_transport(const options& settings, transport_info& description);

} // namespace herald::transport::shm
