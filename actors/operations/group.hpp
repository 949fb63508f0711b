#pragma once

#include <algorithm>
#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include "actors/operations/outcome.hpp"

namespace herald::actors {

/// The ids of a service's clients follow those of the job, and each spells the rank that the
/// service knows its client by.
namespace client_ids {

inline constexpr std::uint32_t index_bits = 16;
inline constexpr std::uint32_t max_count = (1U << index_bits) - 1;

inline int rank_of(peer_id client, std::uint32_t job_size) {
  return static_cast<int>(client.generation << index_bits | (client.index - job_size + 1));
}

inline peer_id peer_at(int rank, std::uint32_t job_size) {
  const auto bits = static_cast<std::uint32_t>(rank);
  return {job_size + ((bits - 1) & max_count), bits >> index_bits};
}

} // namespace client_ids

/// An ordered set of peers. A rank is only a place in one.
class group {
public:
  /// The peers that a job started with. This takes constant memory.
  explicit group(unsigned job_size) : size_(static_cast<int>(job_size)) {}

  explicit group(std::vector<peer_id> members)
      : size_(static_cast<int>(members.size())),
        members_(std::make_shared<const std::vector<peer_id>>(std::move(members))) {}

  /// A service as rank 0, and its clients under the ranks that their ids spell.
  static group with_clients(peer_id own, std::uint32_t job_size) {
    group made(std::vector{own});
    made.size_ = std::numeric_limits<int>::max();
    made.job_size_ = job_size;
    return made;
  }

  int size() const { return size_; }
  bool contains(int rank) const {
    return static_cast<unsigned>(rank) < static_cast<unsigned>(size_);
  }

  peer_id peer(int rank) const {
    const auto index = static_cast<std::uint32_t>(rank);
    if (!members_) return {index, 0};
    return index < members_->size() ? (*members_)[index] : client_ids::peer_at(rank, job_size_);
  }

  /// Takes time in proportion to the size, unless this is a whole job.
  std::optional<int> rank_of(peer_id wanted) const {
    if (!members_) {
      const bool is_member = wanted.index < static_cast<std::uint32_t>(size_);
      return is_member ? std::optional(static_cast<int>(wanted.index)) : std::nullopt;
    }
    const auto found = std::ranges::find(*members_, wanted);
    if (found == members_->end()) return std::nullopt;
    return static_cast<int>(found - members_->begin());
  }

private:
  int size_;
  std::uint32_t job_size_ = 0;
  std::shared_ptr<const std::vector<peer_id>> members_;
};

} // namespace herald::actors
