#include "transport/tcp/tls_session.hpp"

#include <sys/socket.h>

#include <array>
#include <utility>

#include "transport/tcp/openssl.hpp"
#include "transport/tcp/tls_context.hpp"

namespace herald::transport::tcp {
namespace {

/// AES-GCM is safe for 2^24.5 records under one key (RFC 8446, 5.5), and OpenSSL does not count.
constexpr std::uint64_t max_records_under_key = 1 << 23;

constexpr std::size_t read_ahead_bytes = 64 << 10;
constexpr std::string_view key_identity = "herald";
constexpr const char* another_version = "it speaks another version of Herald's protocol";

std::string text_of(const ASN1_STRING* field) {
  unsigned char* text = nullptr;
  const int bytes = openssl().ASN1_STRING_to_UTF8(&text, field);
  std::string copy(reinterpret_cast<char*>(text), static_cast<unsigned>(std::max(bytes, 0)));
  openssl().CRYPTO_free(text, __FILE__, __LINE__);
  return copy;
}

/// What one of OpenSSL's reasons says about the other side of a handshake. Empty if nothing.
std::string_view meaning_of(int reason, bool uses_key) {
  switch (reason) {
    case SSL_R_BINDER_DOES_NOT_VERIFY:
    case SSL_R_SSLV3_ALERT_ILLEGAL_PARAMETER:
    case SSL_R_TLSV1_ALERT_DECRYPT_ERROR: return uses_key ? "it has another key" : "";
    case SSL_R_SSLV3_ALERT_HANDSHAKE_FAILURE:
      return uses_key ? "it takes no key" : "it wants a key, and no certificate";
    case SSL_R_CERTIFICATE_VERIFY_FAILED: return uses_key ? "it wants a certificate" : "";
    case SSL_R_NO_APPLICATION_PROTOCOL:
    case SSL_R_TLSV1_ALERT_NO_APPLICATION_PROTOCOL: return another_version;
    case SSL_R_WRONG_VERSION_NUMBER:
    case SSL_R_PACKET_LENGTH_TOO_LONG:
      return "it does not speak TLS, so it is not this version of Herald";
    default: return {};
  }
}

} // namespace

/// What OpenSSL calls back.
struct tls_session::callbacks {
  static tls_session& owner_of(BIO* link) {
    return *static_cast<tls_session*>(openssl().BIO_get_data(link));
  }

  static int read(BIO* link, char* into, int room) {
    tls_session& self = owner_of(link);
    const ssize_t bytes = ::recv(self.fd_, into, static_cast<unsigned>(room), 0);
    const int error = bytes == 0 ? 0 : errno;
    openssl().BIO_clear_flags(link, BIO_FLAGS_RWS | BIO_FLAGS_SHOULD_RETRY);
    if (bytes > 0) {
      self.received_bytes_ += static_cast<std::size_t>(bytes);
    } else if (error == EAGAIN) {
      openssl().BIO_set_flags(link, BIO_FLAGS_READ | BIO_FLAGS_SHOULD_RETRY);
    } else {
      self.socket_error_ = error;
    }
    return static_cast<int>(bytes);
  }

  static int write(BIO* link, const char* text, int bytes) try {
    std::vector<std::byte>& out = *owner_of(link).sink_;
    const auto* start = reinterpret_cast<const std::byte*>(text);
    out.insert(out.end(), start, start + bytes);
    return bytes;
  } catch (const std::bad_alloc&) {
    owner_of(link).socket_error_ = ENOMEM;
    return -1;
  }

  static const BIO_METHOD* method() {
    static const BIO_METHOD* const made = [] {
      BIO_METHOD* const fresh = openssl().BIO_meth_new(BIO_TYPE_SOURCE_SINK, "herald");
      if (fresh == nullptr) throw std::runtime_error(take_openssl_error());
      openssl().BIO_meth_set_read(fresh, read);
      openssl().BIO_meth_set_write(fresh, write);
      openssl().BIO_meth_set_ctrl(
          fresh, [](BIO*, int command, long, void*) { return long{command == BIO_CTRL_FLUSH}; });
      return fresh;
    }();
    return made;
  }

  /// OpenSSL takes a pre-shared key in the form of a session.
  static int find_key(SSL* ssl, const unsigned char* /*identity*/, std::size_t /*bytes*/,
                      SSL_SESSION** found) {
    constexpr std::array<unsigned char, 2> aes_128_gcm_sha256{0x13, 0x01};
    const openssl_calls& calls = openssl();
    const key_block key = owner_of(calls.SSL_get_rbio(ssl)).secret_.for_tls();
    SSL_SESSION* const made = calls.SSL_SESSION_new();
    if (made == nullptr) return 0;
    calls.SSL_SESSION_set1_id_context(made, &session_context, 1);
    calls.SSL_SESSION_set1_master_key(made, key.data(), key.size());
    calls.SSL_SESSION_set_cipher(made, calls.SSL_CIPHER_find(ssl, aes_128_gcm_sha256.data()));
    calls.SSL_SESSION_set_protocol_version(made, TLS1_3_VERSION);
    *found = made;
    return 1;
  }

  static int offer_key(SSL* ssl, const EVP_MD* /*hash*/, const unsigned char** identity,
                       std::size_t* bytes, SSL_SESSION** offered) {
    *identity = reinterpret_cast<const unsigned char*>(key_identity.data());
    *bytes = key_identity.size();
    return find_key(ssl, *identity, *bytes, offered);
  }
};

tls_session::tls_session(int fd, const credentials& ours, role side)
    : fd_(fd), secret_(ours.secret), uses_key_(!ours.certificates) {
  const openssl_calls& calls = openssl();
  const BIO_METHOD* const method = callbacks::method();
  ssl_ = calls.SSL_new(uses_key_ ? &context_for_keys() : ours.certificates.get());
  const bool expects_name = !uses_key_ && side == role::dialer;
  const bool is_made = ssl_ != nullptr &&
                       (!expects_name || calls.SSL_set1_host(ssl_, ours.server_name.c_str()) == 1);
  BIO* const link = is_made ? calls.BIO_new(method) : nullptr;
  if (link == nullptr) {
    calls.SSL_free(ssl_);
    throw std::runtime_error("TLS cannot start: " + take_openssl_error());
  }
  calls.BIO_set_data(link, this);
  calls.BIO_set_init(link, 1);
  calls.SSL_set_bio(ssl_, link, link);
  if (side == role::dialer) {
    calls.SSL_set_connect_state(ssl_);
    calls.SSL_set_hostflags(
        ssl_, X509_CHECK_FLAG_NEVER_CHECK_SUBJECT | X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    if (uses_key_) calls.SSL_set_psk_use_session_callback(ssl_, callbacks::offer_key);
  } else {
    calls.SSL_set_accept_state(ssl_);
    if (uses_key_) calls.SSL_set_psk_find_session_callback(ssl_, callbacks::find_key);
  }
}

tls_session::~tls_session() {
  openssl().SSL_free(ssl_);
}

bool tls_session::shake_hands() {
  if (is_established_ || trouble_) return is_established_;
  openssl().ERR_clear_error();
  if (const int result = openssl().SSL_do_handshake(ssl_); result != 1) {
    note_failure(result);
    return false;
  }
  const unsigned char* protocol = nullptr;
  unsigned bytes = 0;
  openssl().SSL_get0_alpn_selected(ssl_, &protocol, &bytes);
  if (bytes == 0) trouble_ = {"it is not Herald", true};
  return is_established_ = !trouble_;
}

std::size_t tls_session::read(std::span<std::byte> into) {
  std::size_t bytes = 0;
  if (trouble_) return 0;
  if (openssl().ERR_peek_error() != 0) openssl().ERR_clear_error(); // They would count as ours.
  const int result = openssl().SSL_read_ex(ssl_, into.data(), into.size(), &bytes);
  is_drained_ = result != 1;
  if (is_drained_) note_failure(result);
  return bytes;
}

void tls_session::read_ahead() {
  openssl().SSL_set_read_ahead(ssl_, 1);
  openssl().SSL_set_default_read_buffer_len(ssl_, read_ahead_bytes);
  output_.shrink_to_fit();
}

bool tls_session::has_more() const {
  return !is_drained_ && openssl().SSL_has_pending(ssl_) != 0;
}

void tls_session::encrypt(std::span<const std::byte> text, std::vector<std::byte>& out) {
  if (text.empty() || trouble_) return;
  records_under_key_ += 1 + text.size() / SSL3_RT_MAX_PLAIN_LENGTH;
  if (records_under_key_ > max_records_under_key &&
      openssl().SSL_key_update(ssl_, SSL_KEY_UPDATE_NOT_REQUESTED) == 1)
    records_under_key_ = 0;
  sink_ = &out;
  std::size_t bytes = 0;
  const int result = openssl().SSL_write_ex(ssl_, text.data(), text.size(), &bytes);
  sink_ = &output_;
  if (result != 1) note_failure(result);
}

void tls_session::note_failure(int result) {
  const int kind = openssl().SSL_get_error(ssl_, result);
  if (kind == SSL_ERROR_WANT_READ) return;
  const int reason = ERR_GET_REASON(openssl().ERR_peek_error());
  const std::string detail = take_openssl_error();
  const long verdict = openssl().SSL_get_verify_result(ssl_);
  if (socket_error_ || kind == SSL_ERROR_ZERO_RETURN) {
    const int error = socket_error_.value_or(0);
    trouble_ = {error == 0 ? "it hung up" : std::generic_category().message(error), false,
                error == 0 || error == ECONNRESET, error};
  } else if (const std::string_view meaning = meaning_of(reason, uses_key_); !meaning.empty()) {
    trouble_ = {std::string(meaning), true};
  } else if (verdict != X509_V_OK) {
    trouble_ = {std::string("its certificate is not accepted: ") +
                    openssl().X509_verify_cert_error_string(verdict),
                true};
  } else {
    const bool is_short = reason == ERR_R_MALLOC_FAILURE || reason == ERR_R_INTERNAL_ERROR ||
                          reason == SSL_R_TLSV1_ALERT_INTERNAL_ERROR;
    const bool is_refusal = !uses_key_ && !is_short && reason >= SSL_AD_REASON_OFFSET;
    trouble_ = {
        (is_refusal ? "it does not accept this side's certificate: " : "TLS failed: ") + detail,
        !is_short};
  }
}

std::string tls_session::peer_name() const {
  const openssl_calls& calls = openssl();
  const X509* const certificate = calls.SSL_get0_peer_certificate(ssl_);
  if (certificate == nullptr) return {};
  const std::unique_ptr<GENERAL_NAMES, void (*)(GENERAL_NAMES*)> names(
      static_cast<GENERAL_NAMES*>(
          calls.X509_get_ext_d2i(certificate, NID_subject_alt_name, nullptr, nullptr)),
      calls.GENERAL_NAMES_free);
  const auto* list = reinterpret_cast<const OPENSSL_STACK*>(names.get());
  for (int i = 0; i < calls.OPENSSL_sk_num(list); ++i) {
    const auto& each = *static_cast<const GENERAL_NAME*>(calls.OPENSSL_sk_value(list, i));
    if (each.type == GEN_DNS || each.type == GEN_URI || each.type == GEN_EMAIL)
      return text_of(each.d.ia5);
  }
  const X509_NAME* const subject = calls.X509_get_subject_name(certificate);
  const int place = calls.X509_NAME_get_index_by_NID(subject, NID_commonName, -1);
  if (place < 0) return {};
  return text_of(calls.X509_NAME_ENTRY_get_data(calls.X509_NAME_get_entry(subject, place)));
}

} // namespace herald::transport::tcp
