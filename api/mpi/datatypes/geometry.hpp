#pragma once

#include <span>

#include "api/mpi/datatypes/recipe.hpp"
#include "memory/layout/layout.hpp"

namespace herald::mpi {

/// Where a constructor puts the data, given the layout of each of the recipe's types. Fails the
/// call if the arguments make no sense. A struct comes unpadded.
memory::layout lay_out(const recipe& made, std::span<const memory::layout> olds);

} // namespace herald::mpi
