#pragma once

// Remote keys: what lets other hosts' network adapters read or write this process's memory.

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace herald::memory {

inline constexpr std::size_t max_adapters = 4;

/// Where bytes lie in another process. It travels as it is, in the host's byte order.
struct remote_address {
  bool has_keys() const { return keys != decltype(keys){}; }
  remote_address operator+(std::uint64_t bytes) const { return {address + bytes, keys}; }

  std::uint64_t address = 0; ///< Without keys it may be a heap token, or 0 for nowhere.
  std::array<std::uint32_t, max_adapters> keys{}; ///< What each adapter asks for, or 0.
};
static_assert(sizeof(remote_address) == 24);

enum class remote_access : std::uint8_t { none, read, write, both };

/// Lets any peer that knows `place` reach some registered bytes by RDMA. The access ends when the
/// last copy of this object is destroyed.
struct remote_key {
  explicit operator bool() const { return place.has_keys(); }

  remote_address place;
  std::shared_ptr<const void> registrations;
};

/// Registers memory with a transport's adapters. Any thread may call it.
class registrar {
public:
  /// Opens these bytes and no others. The key is empty if they cannot be pinned.
  virtual remote_key expose(std::span<std::byte> bytes, remote_access rights) = 0;

  /// False if registering a message's bytes would cost more than copying them.
  virtual bool pays_to_expose(std::span<std::byte> message) const = 0;

  /// True if that would hold a long message up, and this side can take part in moving it instead.
  virtual bool is_slow_to_expose(std::span<std::byte> /*message*/) const { return false; }

  /// Opens them for reading, on as many adapters as pay.
  virtual remote_key expose_message(std::span<std::byte> message) = 0;

protected:
  ~registrar() = default;
};

} // namespace herald::memory
