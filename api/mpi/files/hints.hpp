#pragma once

#include <sys/types.h>

#include "api/mpi/info/info.hpp"

namespace herald::mpi::files {

/// The hints that a file heeds. All ranks go by the leader's.
struct hints {
  /// Takes over the hints that are given, but for those whose value makes no sense.
  void update(const info_object& given, std::size_t ranks);

  info_object in_use() const;

  bool collective_buffering = true;
  std::size_t cb_nodes = 1;
  std::size_t cb_buffer_size = 4 << 20;
};

/// The permissions for a new file, before the umask.
mode_t permissions_in(const info_object& given);

} // namespace herald::mpi::files
