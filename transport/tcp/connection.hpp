#pragma once

#include <memory>

#include "memory/os/descriptor.hpp"
#include "transport/tcp/tls_session.hpp"

namespace herald::transport::tcp {

/// A socket whose handshake is over.
struct connection {
  explicit operator bool() const { return static_cast<bool>(socket); }
  int fd() const { return socket.get(); }

  memory::socket socket;
  std::unique_ptr<tls_session> tls{}; ///< Null if both ends have chosen to go on in the clear.
};

} // namespace herald::transport::tcp
