#pragma once

// What Herald keeps in a status's `MPI_internal`.

#include <cstdint>
#include <cstring>

#include <mpi.h>

namespace herald::mpi {

struct status_detail {
  std::uint64_t bytes;
  std::uint32_t cancelled;
  std::uint32_t number = 0; ///< A message's, on its link. Only the checks use it.
};

inline status_detail detail_in(const MPI_Status& status) {
  status_detail detail{};
  std::memcpy(static_cast<void*>(&detail), status.MPI_internal, sizeof detail);
  return detail;
}

/// Fills all but `MPI_ERROR`, which only the calls that complete several requests may set.
inline void set_status(MPI_Status* status, int source, int tag, status_detail detail = {}) {
  if (status == MPI_STATUS_IGNORE) return;
  status->MPI_SOURCE = source;
  status->MPI_TAG = tag;
  static_assert(sizeof detail <= sizeof status->MPI_internal);
  std::memcpy(status->MPI_internal, &detail, sizeof detail);
}

} // namespace herald::mpi
