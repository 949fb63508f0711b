#pragma once

#include <string_view>
#include <vector>

#include "api/mpi/common/failure.hpp"

namespace herald::mpi {

/// Names the values from 0 up, for good. The texts must last as long.
MPI_T_enum add_enumeration(std::string_view name, std::vector<std::string_view> items);

} // namespace herald::mpi
