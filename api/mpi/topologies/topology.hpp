#pragma once

#include <vector>

#include "api/mpi/common/failure.hpp"

namespace herald::mpi {

/// A communicator's virtual topology, as one rank sees it. It never changes.
struct topology {
  int kind; ///< `MPI_CART`, `MPI_GRAPH` or `MPI_DIST_GRAPH`.

  /// This rank's neighbours, in the order of a neighbourhood collective's blocks. A grid has two in
  /// each dimension, the lower first, and they may be `MPI_PROC_NULL`.
  std::vector<int> sources;
  std::vector<int> destinations;
};

} // namespace herald::mpi
