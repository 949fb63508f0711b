#pragma once

#include <optional>
#include <string_view>

#include "actors/communicator.hpp"

namespace herald::mpi {

/// The members of the process set with this name, in any case, and this process's place among them.
std::optional<actors::communicator> find_process_set(std::string_view name);

} // namespace herald::mpi
