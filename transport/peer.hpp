#pragma once

#include <compare>
#include <cstdint>
#include <string>

namespace herald::transport {

/// Names another runtime. An index may be used again; its generation tells the users apart.
///
/// An external peer, which is a rank of another job, has an index that no other ever gets. Its
/// generation is a mark and its rank there.
struct peer_id {
  static constexpr std::uint32_t external_mark = 1U << 31;

  bool is_external() const { return (generation & external_mark) != 0; }
  std::uint32_t rank_in_its_job() const {
    return is_external() ? generation & ~external_mark : index;
  }

  std::uint32_t index = 0;
  std::uint32_t generation = 0;

  friend auto operator<=>(peer_id, peer_id) = default;
};

/// Names a runtime to those of every job, where an id means something only to its own.
struct global_name {
  std::uint64_t job = 0;
  std::uint64_t rank = 0;

  friend auto operator<=>(global_name, global_name) = default;
};

/// How a link ended.
struct departure {
  bool orderly = false; ///< The peer closed it, and did not just vanish.
  std::string cause;
  bool rejected = false; ///< There never was one, since the other side has another key or protocol.
  bool peer_may_be_well = false; ///< The link could not be made, as for want of a descriptor.
  bool is_full = false;          ///< A service has no room for another client.
};

} // namespace herald::transport
