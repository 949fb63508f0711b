#pragma once

// What Herald keeps in a status's `MPI_internal`.

#include <cstdint>
#include <cstring>

#include <mpi.h>

namespace herald::mpi {

struct status_detail {
  std::uint64_t bytes;
  std::uint64_t cancelled;
};

inline status_detail detail_in(const MPI_Status& status) {
  status_detail detail{};
  std::memcpy(&detail, status.MPI_internal, sizeof detail);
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
