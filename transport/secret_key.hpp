#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace herald::transport {

using key_block = std::array<std::uint8_t, 32>;

key_block random_block();

/// The secret that a connection must prove it knows.
class secret_key {
public:
  secret_key() = default;

  static secret_key random() { return secret_key(random_block()); }
  static secret_key from_passphrase(std::string_view text);

  /// Throws `std::invalid_argument`.
  static secret_key from_hex(std::string_view text);
  std::string hex() const;

  /// Who signs. A proof is worthless to the other side, so it cannot be reflected.
  enum class role : std::uint8_t { dialer, acceptor, sealer };

  key_block sign(role signer, const key_block& acceptors_nonce,
                 const key_block& dialers_nonce) const;

  /// Takes constant time.
  bool verify(const key_block& proof, role signer, const key_block& acceptors_nonce,
              const key_block& dialers_nonce) const;

  /// Encrypts a text for the holders of this key.
  std::string seal(std::string_view text) const;

  /// Nothing if it was sealed with another key, or has been changed.
  std::optional<std::string> unseal(std::string_view sealed) const;

private:
  explicit secret_key(const key_block& bytes) : bytes_(bytes) {}

  key_block bytes_{};
};

} // namespace herald::transport
