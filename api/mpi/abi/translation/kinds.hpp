#pragma once

// Another ABI, as a translation onto libherald's entry points. This folder is compiled once for
// each ABI, with that one's `abi_*.hpp` on the include path.
//
// Each kind of value that differs has a type of its own here, named as in the tables, such as
// `Comm` or `Rank`. So a value cannot reach the other side untranslated. Handles that Herald makes
// fit 32 bits, and pass as they are.

#include <utility>

#include <boost/config/helper_macros.hpp>

#include "generated/entries.hpp"

/// Begins the definition of a function under its PMPI_ name and, weakly, under its MPI_ name. They
/// are assembler names, since <mpi.h> has declared both with other types.
#define HERALD_EXPORT(result, name, parameters)                                    \
  [[gnu::visibility("default")]] result exported_##name parameters asm("P" #name); \
  [[gnu::visibility("default"), gnu::weak,                                         \
    gnu::alias("P" #name)]] result weak_##name parameters asm(#name);              \
  result exported_##name parameters

/// Exports a function or a variable of this file under a further name, which a program may replace.
#define HERALD_ALIAS(name, target)         \
  [[gnu::visibility("default"), gnu::weak, \
    gnu::alias(#target)]] extern decltype(target) BOOST_JOIN(alias_, __COUNTER__) asm(#name);

namespace herald::abi::translation {

template <class Kind>
using standard = decltype(to_standard(std::declval<Kind>()));

template <class Kind>
Kind from_standard(standard<Kind> value);

// A handle is its own Fortran form, unless the ABI has conversions for it.

template <class Handle>
int to_fortran(Handle value) {
  return static_cast<int>(value);
}

template <class Handle>
Handle from_fortran(int value) {
  return static_cast<Handle>(static_cast<unsigned>(value));
}

} // namespace herald::abi::translation
