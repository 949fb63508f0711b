#pragma once

// What the generator writes. Files with no folder are in generated/, or in generated/ABI/.

#include <set>

#include "api/mpi/abi/generator/tables.hpp"

namespace herald::abi {

/// include/mpi.h   the public header
/// functions.hpp   the prototypes of what api/mpi implements
/// entries.cpp     libherald's entry points, each one call through the error boundary
/// entries.hpp     their prototypes, for an ABI that translates
/// exports.c       libmpi_abi: the MPI_ and PMPI_ names, each one jump to an entry point
void write_c_interface(const tables& all, const folders& at);

/// include/mpif.h, the same with no interfaces in include/implicit/, and modules.f90.
void write_fortran_interfaces(const tables& all, const folders& at);

/// abi_values.hpp has the ABI's constants, and for each kind a type with its translations.
void write_values(const tables& all, target_abi abi, const folders& at);

/// The kinds that have such a type, or one in translation/values.hpp.
std::set<std::string> translated_kinds(const tables& all);

/// abi_functions.hpp declares the MPI_ and PMPI_ names with those types. In c_symbols.cpp each
/// translates its arguments, and calls the entry point.
void write_c_symbols(const tables& all, target_abi abi, const folders& at);

/// Open MPI 4.1 has the persistent collectives under MPIX_ names.
bool was_extension_of_open_mpi(const function& each);

/// In fortran_symbols.cpp each routine converts its arguments, and calls the ABI's C function.
void write_fortran_symbols(const tables& all, target_abi abi, const folders& at);

/// c_aliases.inc and fortran_aliases.inc, from the lists of those names.
void write_aliases(const tables& all, target_abi abi, const folders& at);

/// The detours that profile and check calls. Functions that cannot fail have none.
void write_observers(const tables& all, const folders& at);
bool is_observed(const function& each);

} // namespace herald::abi
