#pragma once

#include "api/mpi/files/stream.hpp"
#include "api/mpi/files/view.hpp"

namespace herald::mpi::files {

struct file;

/// One rank's bytes, and where in the file they belong. Both are used up from the front.
struct transfer {
  direction way;
  stream data{};
  cursor place{};
};

/// A read stops at the end of the file.
void move_alone(file& target, transfer& job);

/// Collective. A rank with nothing to move takes part with an empty transfer.
void move_together(file& target, transfer& job);

} // namespace herald::mpi::files
