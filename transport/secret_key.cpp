#include "transport/secret_key.hpp"

#include <sodium.h>

#include <algorithm>
#include <stdexcept>

namespace herald::transport {
namespace {

static_assert(sizeof(key_block) == crypto_auth_KEYBYTES);
static_assert(sizeof(key_block) == crypto_auth_BYTES);
static_assert(sizeof(key_block) == crypto_secretbox_KEYBYTES);
static_assert(sizeof(key_block) >= crypto_secretbox_NONCEBYTES);
static_assert(sizeof(key_block) == crypto_box_PUBLICKEYBYTES);
static_assert(secret_key::seal_bytes == crypto_secretbox_NONCEBYTES + crypto_secretbox_MACBYTES);

void start_sodium() {
  static const int status = ::sodium_init();
  if (status < 0) throw std::runtime_error("libsodium cannot start");
}

} // namespace

key_block random_block() {
  start_sodium();
  key_block bytes;
  ::randombytes_buf(bytes.data(), bytes.size());
  return bytes;
}

secret_key secret_key::from_passphrase(std::string_view text) {
  start_sodium();
  key_block bytes;
  ::crypto_generichash(bytes.data(), bytes.size(),
                       reinterpret_cast<const std::uint8_t*>(text.data()), text.size(), nullptr, 0);
  return secret_key(bytes);
}

secret_key secret_key::from_hex(std::string_view text) {
  key_block bytes;
  std::size_t length = 0;
  const int status = ::sodium_hex2bin(bytes.data(), bytes.size(), text.data(), text.size(), nullptr,
                                      &length, nullptr);
  if (status != 0 || length != bytes.size()) throw std::invalid_argument("its key is malformed");
  return secret_key(bytes);
}

std::string secret_key::hex() const {
  std::array<char, 2 * sizeof bytes_ + 1> text{};
  return ::sodium_bin2hex(text.data(), text.size(), bytes_.data(), bytes_.size());
}

key_block secret_key::derive(std::string_view purpose) const {
  key_block derived;
  ::crypto_auth(derived.data(), reinterpret_cast<const std::uint8_t*>(purpose.data()),
                purpose.size(), bytes_.data());
  return derived;
}

// A sealed text is a random nonce and a secret box.

std::string secret_key::seal(std::string_view text) const {
  std::string sealed(seal_bytes + text.size(), 0);
  auto* const nonce = reinterpret_cast<std::uint8_t*>(sealed.data());
  std::copy_n(random_block().begin(), crypto_secretbox_NONCEBYTES, nonce);
  ::crypto_secretbox_easy(nonce + crypto_secretbox_NONCEBYTES,
                          reinterpret_cast<const std::uint8_t*>(text.data()), text.size(), nonce,
                          derive("seal").data());
  return sealed;
}

std::optional<std::string> secret_key::unseal(std::string_view sealed) const {
  if (sealed.size() < seal_bytes) return std::nullopt;
  const auto* const nonce = reinterpret_cast<const std::uint8_t*>(sealed.data());
  std::string text(sealed.size() - seal_bytes, 0);
  const int status = ::crypto_secretbox_open_easy(
      reinterpret_cast<std::uint8_t*>(text.data()), nonce + crypto_secretbox_NONCEBYTES,
      sealed.size() - crypto_secretbox_NONCEBYTES, nonce, derive("seal").data());
  return status == 0 ? std::optional(std::move(text)) : std::nullopt;
}

key_exchange::key_exchange() {
  start_sodium();
  ::crypto_box_keypair(public_.data(), private_.data());
}

secret_key key_exchange::shared_with(const key_block& theirs) const {
  key_block shared;
  if (::crypto_box_beforenm(shared.data(), theirs.data(), private_.data()) != 0)
    throw std::invalid_argument("a public key is malformed");
  return secret_key(shared);
}

} // namespace herald::transport
