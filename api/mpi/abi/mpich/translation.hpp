#pragma once

// MPICH's ABI, as a translation onto libherald's entry points.
//
// Each kind of value that differs has a type of its own here, named as in the tables, such as
// `Comm` or `Rank`. So a value cannot reach the other side untranslated. Handles that Herald makes
// fit 32 bits, and pass as they are.

#include <utility>

#include "generated/entries.hpp"

/// Begins the definition of a function under its PMPI_ name and, weakly, under its MPI_ name. They
/// are assembler names, since <mpi.h> has declared both with other types.
#define HERALD_MPICH_EXPORT(result, name, parameters)                              \
  [[gnu::visibility("default")]] result exported_##name parameters asm("P" #name); \
  [[gnu::visibility("default"), gnu::weak,                                         \
    gnu::alias("P" #name)]] result weak_##name parameters asm(#name);              \
  result exported_##name parameters

namespace herald::abi::mpich {

template <class Kind>
using standard = decltype(to_standard(std::declval<Kind>()));

template <class Kind>
Kind from_standard(standard<Kind> value);

} // namespace herald::abi::mpich
