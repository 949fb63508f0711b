#pragma once

#include <functional>

#include "api/mpi/comm_creation/creation_group.hpp"

namespace herald::mpi {

/// Gives a text to the other group's leader, and returns the one that it gave.
using leaders_exchange = std::function<std::string(const std::string&)>;

/// Has the leader alone call `work`, and gives its result to all. If it throws, all fail alike.
std::string ask_leader(creation_group& local, int leader, const std::function<std::string()>& work);

/// Joins a group to another that does the same, and returns this process's view of the two.
///
/// Only the leader calls `reach_other_leader`, and then it uses the result for the groups, for a
/// context, and perhaps for the groups again. If any of that throws, all of `local` fail alike.
actors::communicator join_groups(creation_group& local, int leader,
                                 const std::function<leaders_exchange()>& reach_other_leader);

/// An exchange with a leader that this process can already reach, and that passes the same
/// `occasion`. `prepare` adds the other failures that are to end the exchange.
leaders_exchange exchange_with(const creation_group& local, actors::peer_id other_leader,
                               std::string_view occasion,
                               std::function<void(const creation_group&)> prepare);

} // namespace herald::mpi
