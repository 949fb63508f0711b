#pragma once

#include <algorithm>
#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include "actors/operations/outcome.hpp"
#include "memory/encoding/run_list.hpp"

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

  /// A large one takes little memory too, if its members are regular.
  explicit group(std::vector<peer_id> members);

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
    return index < members_->listed.size() ? members_->listed[index] : unlisted_peer(rank);
  }

  /// Takes time in proportion to the memory that the group takes.
  std::optional<int> rank_of(peer_id wanted) const;

  bool is_whole_job() const { return !members_; }
  bool has_externals() const { return members_ && members_->has_externals; }

private:
  /// One of the first two is empty.
  struct table {
    std::vector<peer_id> listed;
    memory::run_list regular; ///< Ranks of the job.
    bool has_externals = false;
  };

  [[gnu::noinline]] peer_id unlisted_peer(int rank) const;

  int size_;
  std::uint32_t job_size_ = 0;
  std::shared_ptr<const table> members_;
};

} // namespace herald::actors
