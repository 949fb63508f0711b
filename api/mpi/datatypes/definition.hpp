#pragma once

#include <functional>
#include <optional>

#include "api/mpi/datatypes/recipe.hpp"
#include "api/mpi/datatypes/reduction_kernels.hpp"
#include "memory/layout/layout.hpp"

namespace herald::mpi {

/// What the numbers in a basic type are.
struct scalar_format {
  enum class kind : std::uint8_t {
    opaque,
    logical,
    signed_integer,
    unsigned_integer,
    ieee,
    extended, ///< `long double`, whatever that is here.
  };

  kind is = kind::opaque;
  std::size_t bytes = 0;
  std::size_t external_bytes = 0; ///< In external32.
};

/// All that never changes about a type. It outlives its handles for as long as anything holds it,
/// and `handle_for` makes a new one.
struct type_definition {
  /// A stretch of the type's signature. The recipe keeps `type` alive, unless it is predefined.
  struct part {
    std::size_t count;
    const type_definition* type;
  };

  /// The limit on `nesting`, which keeps every walk over a type well within a thread's stack.
  static constexpr std::size_t max_nesting = 5000;

  bool is_predefined() const { return handle != MPI_DATATYPE_NULL; }
  bool is_basic() const { return format.bytes != 0; }

  /// The one predefined type that all of the data has, or null. A pair type counts as one.
  const type_definition* sole_predefined() const;

  /// What all of the data consists of, as far as a collective's signature tells types apart.
  actors::collective_signature::scalar numbers() const;

  /// How many basic elements are in so many packed bytes. Nothing, if the last one is partial.
  std::optional<std::size_t> elements_in(std::size_t bytes) const;

  /// The reverse. Fails the call if there is no such number.
  std::size_t bytes_in(std::size_t basic_elements) const;

  memory::layout layout;
  recipe made;
  MPI_Datatype handle = MPI_DATATYPE_NULL; ///< Set for a predefined type, named or not.
  kernel_finder kernels = nullptr;         ///< Set for the predefined types that can be reduced.
  scalar_format format;                    ///< Set for a basic type, which has no parts.
  std::vector<part> parts;
  std::size_t elements = 0; ///< Basic ones.
  std::size_t alignment = 1;
  std::size_t nesting = 0;       ///< How many structs of several members lie within each other.
  std::size_t external_size = 0; ///< In external32. It is never more than the native size.
};

/// Checks a constructor's arguments, and compiles them.
type_definition define_type(recipe made);

/// The struct of a value and an index that MPI_MINLOC and MPI_MAXLOC work on.
type_definition define_pair(const type_definition& value, const type_definition& index,
                            kernel_finder kernels);

/// The layout of a type in a file where each predefined type takes `bytes_of` it and nothing is
/// padded. Displacements that were given in bytes stay as they are.
memory::layout layout_in_file(const type_definition& type,
                              const std::function<std::size_t(const type_definition&)>& bytes_of);

} // namespace herald::mpi
