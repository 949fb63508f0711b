#pragma once

#include <mpi.h>

#include "api/mpi/abi/libraries.hpp"

namespace herald::abi::translation {

constexpr binary_interface this_abi = binary_interface::openmpi;

/// Also takes Open MPI's own ways to split, such as OMPI_COMM_TYPE_SOCKET.
int Comm_split_type(MPI_Comm comm, int split_type, int key, MPI_Info info, MPI_Comm* newcomm);

} // namespace herald::abi::translation
