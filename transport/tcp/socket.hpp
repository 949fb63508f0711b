#pragma once

// Nonblocking TCP sockets. What can fail throws `std::system_error`.

#include <chrono>

#include "memory/descriptor.hpp"
#include "transport/tcp/address.hpp"

namespace herald::transport::tcp {

using clock = std::chrono::steady_clock;

/// Listens at `where`, or on the first free port of `ports` if that names some.
memory::socket listen_at(const address& where, port_range ports = {});

/// Starts to connect. The socket becomes readable when that fails.
memory::socket dial(const address& where);

/// Sends small writes at once, and has the kernel end an idle connection whose other host has been
/// silent for `timeout`.
void prepare(const memory::socket& connection, clock::duration timeout);

enum class delivery {
  complete,  ///< The other host has acknowledged all that was written.
  under_way, ///< It answers, though its process may not be reading.
  silent,    ///< It has been asked again and again, and has said nothing for the timeout.
};

/// The kernel sends no keepalives while data is outstanding, and TCP_USER_TIMEOUT would also end a
/// connection whose reader is only stopped. So that case is judged here.
delivery delivery_on(const memory::socket& connection, clock::duration timeout);

} // namespace herald::transport::tcp
