#pragma once

#include <memory>
#include <span>
#include <vector>

#include "actors/operations/communicator.hpp"

namespace herald::actors {

/// Which ranks of a group share a host. Hosts are numbered in the order of their lowest ranks.
///
/// Each member works this out alone, from what the launcher has told the whole job alike. So all
/// have the same map, and no message is needed.
struct host_map {
  /// `hosts` has a number for each rank of the job. Returns null where a map is of no use, because
  /// the members all share a host or none do, and where some are from another job.
  static std::shared_ptr<const host_map> of(const group& members, std::span<const unsigned> hosts);

  int host_count() const { return static_cast<int>(starts.size()) - 1; }
  int host_of(int rank) const { return hosts[static_cast<std::size_t>(rank)]; }

  /// Where a host's ranks begin in `ranks`.
  int start_of(int host) const { return starts[static_cast<std::size_t>(host)]; }

  std::span<const int> ranks_on(int host) const {
    return {ranks.begin() + start_of(host), ranks.begin() + start_of(host + 1)};
  }

  friend bool operator==(const host_map&, const host_map&) = default;

  std::vector<int> hosts;  ///< Of each rank.
  std::vector<int> ranks;  ///< Host by host, and ascending within each.
  std::vector<int> starts; ///< One for each host, and the end.
  bool in_rank_order;      ///< Each host has consecutive ranks.
};

} // namespace herald::actors
