#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include "actors/connection_manager/roster.hpp"
#include "actors/operation.hpp"
#include "actors/recovery/standing.hpp"
#include "memory/counter_page.hpp"

namespace herald::actors {

struct host_map;

/// An ordered set of peers. A rank is only a place in one.
class group {
public:
  /// The peers that a job started with. This takes constant memory.
  explicit group(unsigned job_size) : size_(static_cast<int>(job_size)) {}

  explicit group(std::vector<peer_id> members)
      : size_(static_cast<int>(members.size())),
        members_(std::make_shared<const std::vector<peer_id>>(std::move(members))) {}

  /// A service as rank 0, and its clients under the ranks that their ids spell.
  static group with_guests(peer_id own, std::uint32_t job_size) {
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
    return index < members_->size() ? (*members_)[index] : roster::peer_at(rank, job_size_);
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

/// One member's view of a group with a matching context of its own.
struct communicator {
  group members; ///< Those whom ranks address.
  int rank;

  /// The context of its first channel.
  std::uint64_t context;

  /// Set if it joins two groups. Then `rank` is a place in this one, and `members` is the other.
  std::optional<group> home{};

  /// How many collectives this member has started, which is how their messages are told apart.
  /// Copies share it.
  std::shared_ptr<std::atomic<std::uint64_t>> collectives =
      std::make_shared<std::atomic<std::uint64_t>>(0);

  /// Its row in the counter page, if it has been enlisted.
  std::shared_ptr<memory::counter_row> listing{};

  /// Set if this member's own group should work host by host, and then for all of that group.
  std::shared_ptr<const host_map> hosts{};

  /// Copies share this too.
  std::shared_ptr<standing> failures = std::make_shared<standing>();

  bool is_inter() const { return home.has_value(); }
  const group& own_group() const { return home ? *home : members; }

  /// Aims a send at `destination`.
  void aim(operation& send, int destination, std::uint64_t bits,
           channel way = channel::messages) const {
    send.peer = members.peer(destination);
    send.match.wanted = {context + static_cast<std::uint64_t>(way), bits, rank};
  }

  /// Says what a receive or a probe accepts. `source` may be `any_source`.
  void expect(operation& receive, int source, std::uint64_t bits, std::uint64_t ignore,
              channel way = channel::messages) const {
    if (source != any_source) receive.peer = members.peer(source);
    receive.match = {{context + static_cast<std::uint64_t>(way), bits, source}, ignore};
  }

  /// Has a receive from any source end when a member fails. This must outlive it.
  void guard(operation& receive) const {
    receive.heeds_failures = true;
    receive.team = this;
  }
};

} // namespace herald::actors
