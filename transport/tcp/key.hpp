#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace herald::transport::tcp {

using block = std::array<std::uint8_t, 32>;

block random_block();

/// The secret that a connection must prove it knows.
class key {
public:
  key() = default;

  static key random() { return key(random_block()); }
  static key from_passphrase(std::string_view text);

  /// Throws `std::invalid_argument`.
  static key from_hex(std::string_view text);
  std::string hex() const;

  /// Who signs. A proof is worthless to the other side, so it cannot be reflected.
  enum class role : std::uint8_t { dialer, acceptor, sealer };

  block sign(role signer, const block& acceptors_nonce, const block& dialers_nonce) const;

  /// Takes constant time.
  bool verify(const block& proof, role signer, const block& acceptors_nonce,
              const block& dialers_nonce) const;

  /// Encrypts a text for the holders of this key.
  std::string seal(std::string_view text) const;

  /// Nothing if it was sealed with another key, or has been changed.
  std::optional<std::string> unseal(std::string_view sealed) const;

private:
  explicit key(const block& bytes) : bytes_(bytes) {}

  block bytes_{};
};

} // namespace herald::transport::tcp
