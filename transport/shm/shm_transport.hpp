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
};

/// Makes the transport for runtimes on one host, and describes it in `description`.
///
/// Each direction of a pair has its own ring, made by its writer on first use and passed over a
/// Unix socket. The writer can fill it before the reader has noticed, so connecting waits for
/// no answer, and two peers that connect at once do not collide.
///
/// `self` is this runtime's id in its job.
/// Throws `std::system_error` if the system lacks something that the transport needs.
std::unique_ptr<transport> make_transport(const options& settings, peer_id self,
                                          transport_info& description);

} // namespace herald::transport::shm
