#pragma once

// OpenSSL, which is loaded on first use. Linking it would add a tenth to the start of every job,
// and a job on one host never needs it.

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <memory>
#include <string>
#include <system_error>

#include "memory/os/shared_library.hpp"

namespace herald::transport::tcp {

/// The calls that Herald uses.
struct openssl_calls : private memory::shared_library {
  openssl_calls() : shared_library("libssl.so.3", "TCP needs OpenSSL 3 (libssl3 on Debian)") {}

#define HERALD_CALL(name) decltype(&::name) name = find(#name) // NOLINT(*-macro-parentheses)
  HERALD_CALL(ASN1_STRING_to_UTF8);
  HERALD_CALL(BIO_clear_flags);
  HERALD_CALL(BIO_get_data);
  HERALD_CALL(BIO_meth_new);
  HERALD_CALL(BIO_meth_set_ctrl);
  HERALD_CALL(BIO_meth_set_read);
  HERALD_CALL(BIO_meth_set_write);
  HERALD_CALL(BIO_new);
  HERALD_CALL(BIO_set_data);
  HERALD_CALL(BIO_set_flags);
  HERALD_CALL(BIO_set_init);
  HERALD_CALL(CRYPTO_free);
  HERALD_CALL(ERR_clear_error);
  HERALD_CALL(ERR_peek_error);
  HERALD_CALL(ERR_reason_error_string);
  HERALD_CALL(GENERAL_NAMES_free);
  HERALD_CALL(OPENSSL_init_ssl);
  HERALD_CALL(OPENSSL_sk_num);
  HERALD_CALL(OPENSSL_sk_value);
  HERALD_CALL(SSL_CIPHER_find);
  HERALD_CALL(SSL_CTX_check_private_key);
  HERALD_CALL(SSL_CTX_clear_options);
  HERALD_CALL(SSL_CTX_ctrl);
  HERALD_CALL(SSL_CTX_free);
  HERALD_CALL(SSL_CTX_load_verify_file);
  HERALD_CALL(SSL_CTX_new);
  HERALD_CALL(SSL_CTX_set_alpn_protos);
  HERALD_CALL(SSL_CTX_set_alpn_select_cb);
  HERALD_CALL(SSL_CTX_set_ciphersuites);
  HERALD_CALL(SSL_CTX_set_default_passwd_cb);
  HERALD_CALL(SSL_CTX_set_num_tickets);
  HERALD_CALL(SSL_CTX_set_options);
  HERALD_CALL(SSL_CTX_set_session_id_context);
  HERALD_CALL(SSL_CTX_set_verify);
  HERALD_CALL(SSL_CTX_use_PrivateKey_file);
  HERALD_CALL(SSL_CTX_use_certificate_chain_file);
  HERALD_CALL(SSL_SESSION_new);
  HERALD_CALL(SSL_SESSION_set1_id_context);
  HERALD_CALL(SSL_SESSION_set1_master_key);
  HERALD_CALL(SSL_SESSION_set_cipher);
  HERALD_CALL(SSL_SESSION_set_protocol_version);
  HERALD_CALL(SSL_do_handshake);
  HERALD_CALL(SSL_free);
  HERALD_CALL(SSL_get0_alpn_selected);
  HERALD_CALL(SSL_get0_peer_certificate);
  HERALD_CALL(SSL_get_error);
  HERALD_CALL(SSL_get_rbio);
  HERALD_CALL(SSL_get_verify_result);
  HERALD_CALL(SSL_has_pending);
  HERALD_CALL(SSL_key_update);
  HERALD_CALL(SSL_new);
  HERALD_CALL(SSL_read_ex);
  HERALD_CALL(SSL_set1_host);
  HERALD_CALL(SSL_set_hostflags);
  HERALD_CALL(SSL_set_accept_state);
  HERALD_CALL(SSL_set_bio);
  HERALD_CALL(SSL_set_connect_state);
  HERALD_CALL(SSL_set_default_read_buffer_len);
  HERALD_CALL(SSL_set_psk_find_session_callback);
  HERALD_CALL(SSL_set_psk_use_session_callback);
  HERALD_CALL(SSL_set_read_ahead);
  HERALD_CALL(SSL_write_ex);
  HERALD_CALL(TLS_method);
  HERALD_CALL(X509_NAME_ENTRY_get_data);
  HERALD_CALL(X509_NAME_get_entry);
  HERALD_CALL(X509_NAME_get_index_by_NID);
  HERALD_CALL(X509_get_ext_d2i);
  HERALD_CALL(X509_get_subject_name);
  HERALD_CALL(X509_verify_cert_error_string);
#undef HERALD_CALL
};

/// Throws `std::runtime_error` if the library cannot be loaded.
inline const openssl_calls& openssl() {
  static const openssl_calls loaded = [] {
    const openssl_calls calls;
    // A runtime's thread may still be at work while the process exits.
    calls.OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT, nullptr);
    return calls;
  }();
  return loaded;
}

/// The first error in this thread's queue, which this empties.
inline std::string take_openssl_error() {
  const unsigned long code = openssl().ERR_peek_error();
  openssl().ERR_clear_error();
  if (ERR_SYSTEM_ERROR(code)) return std::generic_category().message(ERR_GET_REASON(code));
  const char* reason = openssl().ERR_reason_error_string(code);
  return reason != nullptr ? reason : "OpenSSL gives no reason";
}

} // namespace herald::transport::tcp
