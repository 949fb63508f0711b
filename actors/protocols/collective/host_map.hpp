#pragma once

#include <memory>

#include "actors/operations/communicator.hpp"

namespace herald::actors {

/// Which ranks of a group share a host. Hosts are numbered in the order of their lowest ranks.
///
/// Each member works this out alone, from what the launcher has told the whole job alike. So all
/// have the same map, and no message is needed.
struct host_map {
  /// `hosts` has a number for each rank of the job. Returns null where a map is of no use, because
  /// the members all share a host or none do, and where some are from another job.
  static std::shared_ptr<const host_map> of(const group& members, const memory::run_list& hosts);

  int host_count() const { return leaders.size(); }
  int host_of(int rank) const { return hosts[rank]; }

  // Places in `ranks`.
  int start_of(int host) const { return starts[host]; }
  int place_of(int rank) const;

  memory::run_list hosts;   ///< Of each rank.
  memory::run_list ranks;   ///< Host by host, and ascending within each.
  memory::run_list starts;  ///< One for each host, and the end.
  memory::run_list leaders; ///< Each host's lowest rank.
  bool in_rank_order;       ///< Each host has consecutive ranks.
};

} // namespace herald::actors
