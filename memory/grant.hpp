#pragma once

// Lending memory to other hosts' network adapters.

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace herald::memory {

inline constexpr std::size_t max_adapters = 4;

/// Where bytes lie in another process. It travels as it is, in the host's byte order.
struct far_place {
  bool has_keys() const { return keys[0] != 0; }
  far_place operator+(std::uint64_t bytes) const { return {address + bytes, keys}; }

  std::uint64_t address = 0; ///< Without keys it may be a heap token, or 0 for nowhere.
  std::array<std::uint32_t, max_adapters> keys{}; ///< What each of the owner's adapters asks for.
};
static_assert(sizeof(far_place) == 24);

enum class far_rights : std::uint8_t { none, read, write, both };

/// Lets whoever knows `place` reach some bytes. That is over by the time its last copy has ended.
struct grant {
  explicit operator bool() const { return place.has_keys(); }

  far_place place;
  std::shared_ptr<const void> registrations;
};

/// Registers memory with a transport's adapters. Any thread may call it.
class registrar {
public:
  /// Opens these bytes and no others. The grant is empty if they cannot be pinned.
  virtual grant expose(std::span<std::byte> bytes, far_rights rights) = 0;

protected:
  ~registrar() = default;
};

} // namespace herald::memory
