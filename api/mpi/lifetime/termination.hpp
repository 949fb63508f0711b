#pragma once

namespace herald::mpi {

/// A scheduler's SIGTERM comes to all of a job's processes at once, so the ranks would be gone
/// before mpiexec could say why they are stuck. After this, a rank under mpiexec first calls that,
/// and ends when it answers. Nothing changes if the program handles or ignores SIGTERM.
void let_launcher_look_before_termination();

} // namespace herald::mpi
