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

  /// The pre-shared key of TLS, which is apart from the one that seals.
  key_block for_tls() const { return derive("tls"); }

  /// Encrypts a text for the holders of this key.
  std::string seal(std::string_view text) const;

  /// Nothing if it was sealed with another key, or has been changed.
  std::optional<std::string> unseal(std::string_view sealed) const;

  /// How much longer that makes it.
  static constexpr std::size_t seal_bytes = 40;

private:
  friend class key_exchange;

  key_block derive(std::string_view purpose) const;

  explicit secret_key(const key_block& bytes) : bytes_(bytes) {}

  key_block bytes_{};
};

/// Lets two sides come to one key over a link that others may read, but not change.
class key_exchange {
public:
  key_exchange();

  const key_block& public_key() const { return public_; }

  /// Throws `std::invalid_argument` if the other side's public key is none.
  secret_key shared_with(const key_block& theirs) const;

private:
  key_block private_;
  key_block public_;
};

} // namespace herald::transport
