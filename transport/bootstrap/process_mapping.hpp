#pragma once

// Which ranks share a host.

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "transport/bootstrap/launcher_link.hpp"

namespace herald::transport {

/// The host of each of `size` ranks, by a `PMI_process_mapping` such as
/// `(vector,(0,2,4),1)`. A block is a first host, a number of hosts, and ranks on each, and a bare
/// host takes one rank. Either, or a list in brackets, may have a count: `[(0,2,1)]x3`. The whole
/// repeats until all ranks are placed. Empty if it is malformed.
std::vector<int> hosts_in(std::string_view mapping, unsigned size);

/// A short mapping for these hosts, of which there must be some.
std::string mapping_for(std::span<const int> host_of);

/// The hosts from a launcher that has to be asked for each rank. A large job's hosts nearly always
/// take equal blocks of ranks in turn, so this finds the block's size and tries that on a sample.
/// Only if it fails are all ranks asked for. A wrong host would cost speed, and nothing else.
std::vector<int> hosts_by_asking(const std::function<std::optional<unsigned>(unsigned)>& host_of,
                                 unsigned size, unsigned host_count);

/// How many of them share the host of `rank`.
std::optional<unsigned> ranks_beside(unsigned rank, unsigned size, std::string_view mapping);

/// When Herald's mpiexec hands a job on, it leaves the hosts in the environment. There are none for
/// a job of another size.
void publish_hosts(std::span<const int> host_of);
std::vector<int> published_hosts(unsigned size);

/// Has the ranks compare their hosts' names. All must call it, and it takes two barriers.
std::vector<int> discover_hosts(launcher_link& link, unsigned rank, unsigned size);

} // namespace herald::transport
