#pragma once

// Describing a group to a process of another job, by its members' global names and addresses. Peer
// ids mean something only within one job.

#include <string>
#include <string_view>

#include "actors/operations/communicator.hpp"
#include "transport/secret_key.hpp"

namespace herald::mpi {

class creation_group;

/// Bytes that stand for a group, and are the same in every process. They hold no addresses.
std::string global_names_of(const actors::group& members);

/// Describes a group to any other process, with the ways to reach it. It holds keys.
std::string introduce(const actors::group& members);

/// The second introduction without its addresses, if both groups are of one job. Otherwise empty.
std::string introduction_within_one_job(const std::string& ours, const std::string& theirs);

/// The group that some process has described.
actors::group meet(std::string_view introduction);

/// True if some of two groups cannot reach each other by these introductions. That happens when
/// they are on several hosts, and one of their jobs has so far opened no TCP port.
bool need_listeners(const std::string& ours, const std::string& theirs);

/// Has every member open its listeners, and returns their new introduction. A member that cannot
/// says why in `trouble`. The members share `key`.
std::string introduce_with_listeners(creation_group& members, const transport::secret_key& key,
                                     std::string& trouble);

} // namespace herald::mpi
