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

key_block secret_key::sign(role signer, const key_block& acceptors_nonce,
                           const key_block& dialers_nonce) const {
  std::array<std::uint8_t, 1 + 2 * sizeof(key_block)> statement{static_cast<std::uint8_t>(signer)};
  std::ranges::copy(dialers_nonce, std::ranges::copy(acceptors_nonce, statement.begin() + 1).out);
  key_block proof;
  ::crypto_auth(proof.data(), statement.data(), statement.size(), bytes_.data());
  return proof;
}

bool secret_key::verify(const key_block& proof, role signer, const key_block& acceptors_nonce,
                        const key_block& dialers_nonce) const {
  return ::crypto_verify_32(proof.data(), sign(signer, acceptors_nonce, dialers_nonce).data()) == 0;
}

// A sealed text is a random block and a secret box. The box's key is this key's signature of that
// block, so it is used once, and no handshake shows it.

std::string secret_key::seal(std::string_view text) const {
  const key_block salt = random_block();
  std::string sealed(salt.begin(), salt.end());
  sealed.resize(salt.size() + crypto_secretbox_MACBYTES + text.size());
  ::crypto_secretbox_easy(reinterpret_cast<std::uint8_t*>(&sealed[salt.size()]),
                          reinterpret_cast<const std::uint8_t*>(text.data()), text.size(),
                          salt.data(), sign(role::sealer, salt, salt).data());
  return sealed;
}

std::optional<std::string> secret_key::unseal(std::string_view sealed) const {
  key_block salt;
  if (sealed.size() < salt.size() + crypto_secretbox_MACBYTES) return std::nullopt;
  sealed.remove_prefix(sealed.copy(reinterpret_cast<char*>(salt.data()), salt.size()));
  std::string text(sealed.size() - crypto_secretbox_MACBYTES, 0);
  const int status = ::crypto_secretbox_open_easy(
      reinterpret_cast<std::uint8_t*>(text.data()),
      reinterpret_cast<const std::uint8_t*>(sealed.data()), sealed.size(), salt.data(),
      sign(role::sealer, salt, salt).data());
  return status == 0 ? std::optional(std::move(text)) : std::nullopt;
}

} // namespace herald::transport
