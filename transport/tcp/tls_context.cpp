#include "transport/tcp/tls_context.hpp"

#include <fmt/format.h>

#include "transport/tcp/openssl.hpp"

namespace herald::transport::tcp {
namespace {

/// An ALPN list with the one name.
const std::string& protocol_list() {
  static const std::string list =
      static_cast<char>(protocol_name.size()) + std::string(protocol_name);
  return list;
}

int choose_protocol(SSL* /*session*/, const unsigned char** chosen, unsigned char* chosen_bytes,
                    const unsigned char* offered, unsigned offered_bytes, void* /*nothing*/) {
  if (std::string_view(reinterpret_cast<const char*>(offered), offered_bytes) != protocol_list())
    return SSL_TLSEXT_ERR_ALERT_FATAL;
  *chosen = offered + 1;
  *chosen_bytes = offered[0];
  return SSL_TLSEXT_ERR_OK;
}

std::shared_ptr<SSL_CTX> new_context() {
  const openssl_calls& ssl = openssl();
  const std::shared_ptr<SSL_CTX> made(ssl.SSL_CTX_new(ssl.TLS_method()), ssl.SSL_CTX_free);
  SSL_CTX* const context = made.get();
  const auto* protocols = reinterpret_cast<const unsigned char*>(protocol_list().data());
  // A key is bound to one hash, so these two share theirs.
  if (context == nullptr ||
      ssl.SSL_CTX_ctrl(context, SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_3_VERSION, nullptr) != 1 ||
      ssl.SSL_CTX_set_ciphersuites(context,
                                   "TLS_AES_128_GCM_SHA256:TLS_CHACHA20_POLY1305_SHA256") != 1 ||
      ssl.SSL_CTX_set_alpn_protos(context, protocols, protocol_name.size() + 1) != 0)
    throw std::runtime_error("TLS cannot be set up: " + take_openssl_error());
  ssl.SSL_CTX_set_alpn_select_cb(context, choose_protocol, nullptr);
  ssl.SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  ssl.SSL_CTX_set_session_id_context(context, &session_context, 1);
  ssl.SSL_CTX_clear_options(context, SSL_OP_ALLOW_NO_DHE_KEX); // The system may have set it.
  ssl.SSL_CTX_set_options(context, SSL_OP_NO_TICKET);
  ssl.SSL_CTX_set_num_tickets(context, 0);
  ssl.SSL_CTX_ctrl(context, SSL_CTRL_SET_SESS_CACHE_MODE, SSL_SESS_CACHE_OFF, nullptr);
  ssl.SSL_CTX_ctrl(context, SSL_CTRL_MODE, SSL_MODE_RELEASE_BUFFERS, nullptr); // For idle links.
  return made;
}

} // namespace

/// It trusts no authority, so a peer cannot answer with a certificate instead.
ssl_ctx_st& context_for_keys() {
  static const auto* const context = new std::shared_ptr(new_context()); // It outlives `main`.
  return **context;
}

std::shared_ptr<ssl_ctx_st> load_certificates(const std::string& certificate,
                                              const std::string& private_key,
                                              const std::string& authorities) {
  const openssl_calls& ssl = openssl();
  std::shared_ptr<SSL_CTX> made = new_context();
  const auto check = [](int status, const char* what, const std::string& path) {
    if (status == 1) return;
    throw std::invalid_argument(
        fmt::format("cannot use {:?} as {}: {}", path, what, take_openssl_error()));
  };
  ssl.ERR_clear_error();
  // Otherwise OpenSSL would ask for a password on the terminal.
  ssl.SSL_CTX_set_default_passwd_cb(made.get(), [](char*, int, int, void*) { return -1; });
  check(ssl.SSL_CTX_use_certificate_chain_file(made.get(), certificate.c_str()), "a certificate",
        certificate);
  check(ssl.SSL_CTX_use_PrivateKey_file(made.get(), private_key.c_str(), SSL_FILETYPE_PEM),
        "its private key", private_key);
  check(ssl.SSL_CTX_check_private_key(made.get()), "its private key", private_key);
  check(ssl.SSL_CTX_load_verify_file(made.get(), authorities.c_str()), "the authorities",
        authorities);
  return made;
}

} // namespace herald::transport::tcp
