#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "actors/operations/group.hpp"
#include "actors/operations/member_failures.hpp"
#include "actors/operations/operation.hpp"
#include "memory/counters/counter_page.hpp"

namespace herald::actors {

struct host_map;

/// One member's view of a group with a matching context of its own.
struct communicator {
  group members; ///< Those whom ranks address.
  int rank;

  /// The context of its first subcontext.
  std::uint64_t context;

  /// Set if it joins two groups. Then `rank` is a place in this one, and `members` is the other.
  std::optional<group> home{};

  /// How many collectives this member has started, which is how their messages are told apart.
  /// Copies share it.
  std::shared_ptr<std::atomic<std::uint64_t>> collectives =
      std::make_shared<std::atomic<std::uint64_t>>(0);

  /// Its row in the counter page, if it has been published.
  std::shared_ptr<memory::counter_row> listing{};

  /// Set if this member's own group should work host by host, and then for all of that group.
  std::shared_ptr<const host_map> hosts{};

  /// Copies share this too.
  std::shared_ptr<member_failures> failures = std::make_shared<member_failures>();

  /// Once the last copy has gone, the runtime gives back what the communicator has left behind.
  std::shared_ptr<const void> lease{};

  /// A later communicator may have the same context, and count its collectives from the start.
  bool reuses_serials = false;

  bool is_inter() const { return home.has_value(); }
  const group& own_group() const { return home ? *home : members; }

  /// Aims a send at `destination`.
  void aim(operation& send, int destination, std::uint64_t bits,
           subcontext way = subcontext::messages) const {
    send.peer = members.peer(destination);
    send.match.wanted = {context + static_cast<std::uint64_t>(way), bits, rank};
  }

  /// Says what a receive or a probe accepts. `source` may be `any_source`.
  void expect(operation& receive, int source, std::uint64_t bits, std::uint64_t ignore,
              subcontext way = subcontext::messages) const {
    if (source != any_source) receive.peer = members.peer(source);
    receive.match = {{context + static_cast<std::uint64_t>(way), bits, source}, ignore};
  }

  /// Has a receive from any source end when a member fails. Any other send or receive then ends as
  /// a part of a collective would. The operation must have been aimed, and this must outlive it.
  void guard(operation& transfer) const {
    const bool is_wildcard = transfer.match.wanted.source == any_source;
    transfer.scope = is_wildcard ? failure_scope::wildcard : failure_scope::collective;
    transfer.comm = this;
  }

  /// True once a member's failure has ended this member's collectives for good.
  bool is_aborted() const { return failures->aborts.cause != nullptr; }
};

} // namespace herald::actors
