#pragma once

// Nonblocking TCP sockets. What can fail throws `std::system_error`.

#include <chrono>

#include "memory/os/descriptor.hpp"
#include "transport/tcp/interfaces.hpp"

namespace herald::transport::tcp {

using clock = std::chrono::steady_clock;

/// Listens at `where`, or on the first free port of `ports` if that names some.
memory::socket listen_at(const ip_address& where, port_range ports = {});

/// Starts to connect. The socket has room once that is done, and is readable if it fails.
memory::socket dial(const ip_address& where);

/// True if the other end is at a loopback address, or at this end's.
bool leads_to_own_address(const memory::socket& connection);

/// Sends small writes at once, and has the kernel end an idle connection whose other host has been
/// silent for `timeout`.
void prepare(const memory::socket& connection, clock::duration timeout);

/// How long a prepared connection is idle before this host sends a keepalive.
std::int32_t keepalive_seconds(const memory::socket& connection);

/// Sends keepalives at least that often, for a peer with a shorter timeout. This side's stays.
void hasten_keepalives(const memory::socket& connection, std::int32_t seconds);

enum class delivery {
  complete,  ///< The other host has acknowledged all that was written.
  under_way, ///< It answers, though its process may not be reading.
  silent,    ///< It has said nothing for the timeout.
};

/// Judges a connection with outstanding data, on which the kernel sends no keepalives.
///
/// TCP_USER_TIMEOUT would also end a connection whose reader is only stopped. And once that
/// reader's buffers are full, the kernel's probes back off to minutes. But a live host goes on
/// sending its own keepalives, so this counts the segments that come.
class delivery_monitor {
public:
  /// To be called several times in each timeout.
  delivery check(const memory::socket& connection, clock::duration timeout, clock::time_point now);

private:
  std::uint32_t segments_in_ = 0;
  clock::time_point checked_at_;
  clock::duration silence_{};
};

} // namespace herald::transport::tcp
