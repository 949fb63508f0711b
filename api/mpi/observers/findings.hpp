#pragma once

// What `HERALD_CHECK` says on standard error. The program goes on, so one run shows all its faults.

#include <string>

#include "api/mpi/observers/call_site.hpp"

namespace herald::mpi::observers {

/// After an error, a process that would exit with 0 exits with 1.
enum class severity : bool { warning, error };

void open_findings(unsigned rank);

/// False if this kind of fault has been found at these two places before. `kind` is a literal.
bool is_new_finding(const char* kind, const call_site& site, const memory::code_place& other);

void print_finding(severity level, const std::string& text);

/// Such as `MPI_Isend in main at ring.c:12`.
std::string site_text(std::string_view function, const memory::code_place& where);

inline std::string site_text(const call_site& site) {
  return site_text(site.function, site.where);
}

} // namespace herald::mpi::observers
