#pragma once

#include <memory>
#include <string>

#include "transport/secret_key.hpp"

struct ssl_ctx_st;

namespace herald::transport {

/// How the two ends of a TCP connection prove who they are.
struct credentials {
  secret_key secret;

  /// If set, certificates take the key's place. `tcp::load_certificates` makes it.
  std::shared_ptr<ssl_ctx_st> certificates{};
  std::string server_name{}; ///< What a client expects in its service's certificate.
};

/// Who a service's client is.
struct client_identity {
  std::string name; ///< From its certificate, if it has shown one.
  std::string address;
};

} // namespace herald::transport
