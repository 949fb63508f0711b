#pragma once

// The four environment variables that OpenSHMEM defines.

#include <cstddef>

namespace herald::shmem {

struct environment {
  /// Throws `std::runtime_error` for a size that it cannot read.
  static environment read();

  /// What `SHMEM_VERSION` and `SHMEM_INFO` ask for. One PE prints it.
  void introduce() const;

  std::size_t heap_bytes = std::size_t{512} << 20;
  bool shows_version = false;
  bool shows_help = false;
  bool debugs = false;
};

} // namespace herald::shmem
