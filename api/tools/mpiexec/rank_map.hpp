#pragma once

#include <string>
#include <vector>

#include "api/tools/mpiexec/host_list.hpp"

namespace herald::launcher {

enum class map_by {
  slot, ///< Each host gets consecutive ranks, and is filled before the next.
  node, ///< Hosts take one rank each in turn, until they are full.
};

/// Which ranks run on which host. Its size follows the irregularities of the host list, and not the
/// number of ranks or of hosts. More ranks than slots fill the slots again.
class rank_map {
public:
  rank_map(const host_list& hosts, unsigned ranks, map_by order);

  unsigned ranks() const { return ranks_; }
  map_by order() const { return order_; }
  bool oversubscribed() const { return oversubscribed_; }

  /// The hosts that have ranks, with that many slots.
  host_list used_hosts() const;

  /// For each rank, an index into `used_hosts`.
  std::vector<unsigned> host_of_each_rank() const;

  /// A heading, and a line for each group of hosts.
  std::string text() const;

private:
  /// A group's ranks in `rounds` successive rounds. In each it takes one run of ranks, which starts
  /// `stride` after the one before.
  struct stripe {
    unsigned first;
    unsigned rounds;
    unsigned stride;
  };

  /// Neighbours in the list that get equally many ranks.
  struct group {
    std::string names;
    unsigned hosts;
    unsigned ranks_each;
    std::vector<stripe> stripes;
  };

  void deal_by_slot();
  void deal_by_node();

  /// How many consecutive ranks a host takes in its turn.
  unsigned turn_of(const group& hosts) const {
    return order_ == map_by::slot ? hosts.ranks_each : 1;
  }

  unsigned ranks_;
  map_by order_;
  bool oversubscribed_;
  std::vector<group> groups_;
};

} // namespace herald::launcher
