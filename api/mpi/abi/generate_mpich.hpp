#pragma once

// The generated parts of MPICH's ABI. The rest is in mpich/.

#include "api/mpi/abi/tables.hpp"

namespace herald::abi {

/// MPICH's constants, and for each kind a type with its translations both ways.
std::string mpich_values(const tables& all);

/// The MPI_ and PMPI_ names. Each translates its arguments and calls the function of its name.
std::string mpich_exports(const tables& all);

/// The functions as Fortran programs call them, each in `HERALD_FORTRAN_NAME(...)`.
std::string fortran_names(const tables& all);

} // namespace herald::abi
