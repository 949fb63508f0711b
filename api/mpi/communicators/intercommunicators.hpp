#pragma once

#include <functional>

#include "api/mpi/communicators/assembly.hpp"

namespace herald::mpi {

/// Gives a text to the other group's leader, and returns the one that it gave.
using leaders_exchange = std::function<std::string(const std::string&)>;

/// Has the leader alone call `work`, and gives its result to all. If it throws, all fail alike.
std::string ask_leader(assembly& local, int leader, const std::function<std::string()>& work);

/// Joins a group to another that does the same, and returns this process's view of the two.
///
/// Only the leader calls `reach_other_leader`, and then it uses the result for the groups, for a
/// context, and perhaps for the groups again. If any of that throws, all of `local` fail alike.
actors::communicator join_groups(assembly& local, int leader,
                                 const std::function<leaders_exchange()>& reach_other_leader);

/// The way to a leader that this process knows already, and that names the same occasion.
leaders_exchange exchange_with(const assembly& local, actors::peer_id other_leader,
                               std::string_view occasion);

} // namespace herald::mpi
