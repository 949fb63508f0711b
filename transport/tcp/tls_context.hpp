#pragma once

// The settings of Herald's TLS: version 1.3 alone, always with an ephemeral key exchange, and with
// no resumption. Both ends must prove who they are.

#include <bit>
#include <string_view>

#include "transport/credentials.hpp"

namespace herald::transport::tcp {

/// The name that both ends give by ALPN. It changes whenever the handshake's records, the link's
/// framing, the frames' meaning or the verbs transport's records do.
inline constexpr std::string_view protocol_name =
    std::endian::native == std::endian::little ? "herald/5" : "herald/5-be";

/// OpenSSL wants a context to have such an id if it verifies peers, and its sessions the same one.
inline constexpr unsigned char session_context = 'H';

/// For connections that prove a key. Throws `std::runtime_error`.
ssl_ctx_st& context_for_keys();

/// Reads three PEM files. Throws `std::invalid_argument` naming the one that is at fault, or
/// `std::runtime_error`.
std::shared_ptr<ssl_ctx_st> load_certificates(const std::string& certificate,
                                              const std::string& private_key,
                                              const std::string& authorities);

} // namespace herald::transport::tcp
