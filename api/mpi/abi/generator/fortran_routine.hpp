#pragma once

// A function as Fortran sees it, for its interfaces and for its symbols alike.

#include "api/mpi/abi/generator/tables.hpp"

namespace herald::abi {

struct routine : function {
  bool is_removed = false;
  bool is_twin = false; ///< It takes large counts, which only `mpi_f08` has.

  bool has(const std::string& kind) const;
  bool has_buffer() const;
  bool has_ierror() const { return result.empty() && name != "Pcontrol"; }
  bool gives_request() const;

  /// True if the address of its buffer still matters once it has returned.
  bool keeps_buffer() const;

  /// `mpi_f08` lacks what was deprecated before it came.
  bool is_in_f08() const;

  /// The name that a program calls. That of a twin is its sibling's, if their types tell them
  /// apart.
  std::string generic_name() const;

  /// Those of the C function's parameters that Fortran has too.
  std::vector<parameter> dummies() const;
};

std::vector<routine> routines_of(const tables& all);

/// True for what the standard calls a choice argument, which takes any type and rank.
bool is_buffer(const parameter& one);

bool is_in_fortran(const parameter& one);

bool is_fortran_handle(const constant& each);

/// With its prefix.
std::string fortran_name(const constant& each);

/// The symbols that compilers make of an external name, with that of gfortran and flang first. A
/// preloaded `mpi_barrier` would replace a C library's own function, as R's has, so it is left out.
std::vector<std::string> spellings_of(const std::string& name);

} // namespace herald::abi
