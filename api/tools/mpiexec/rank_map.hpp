#pragma once

#include <span>
#include <string>
#include <vector>

#include "api/tools/mpiexec/host_list.hpp"

namespace herald::launcher {

/// Hosts take turns twice: to settle how many ranks each has, and to number those. These say how
/// many a host takes in its turn.
struct dealing {
  unsigned mapping = unlimited;
  unsigned ranking = unlimited;
  bool goes_round = false; ///< As under Hydra, a host numbers no more at a time than its slots.
};

inline constexpr dealing by_slot{};
inline constexpr dealing by_node{1, 1};

/// Which ranks run on which host.
class rank_map {
public:
  /// More ranks than slots fill the slots again. Throws `usage_error` if `max_slots` forbid that.
  rank_map(const host_list& hosts, unsigned ranks, dealing rule);

  /// `host_of` has an index into `hosts` for each rank.
  rank_map(const host_list& hosts, std::span<const int> host_of);

  unsigned ranks() const { return ranks_; }
  bool oversubscribed() const { return oversubscribed_; }

  /// The hosts that have ranks, with that many slots, in the order of their first ranks.
  const host_list& used_hosts() const { return hosts_; }

  /// For each rank, an index into `used_hosts`.
  std::vector<int> host_of_each_rank() const;

  /// A heading, and a line for each group of hosts.
  std::string text() const;

private:
  /// A group's ranks in `rounds` successive rounds. In each it takes one run of ranks, `turn` for
  /// each host, which starts `stride` after the one before.
  struct stripe {
    unsigned first;
    unsigned turn;
    unsigned rounds;
    unsigned stride;
  };

  /// Neighbours in the list that are dealt alike.
  struct group {
    unsigned first_host;
    unsigned hosts;
    unsigned turn;
    std::vector<stripe> stripes;
  };

  void deal();

  unsigned ranks_;
  const char* manner_;
  bool oversubscribed_ = false;
  host_list hosts_;
  std::vector<group> groups_;
};

} // namespace herald::launcher
