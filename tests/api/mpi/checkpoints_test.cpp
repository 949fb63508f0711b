// Cuts that would lose or repeat something, in ways that no message shows.

#include <herald/mpi.hpp>
#include <mpi-ext.h>

#include "tests/api/mpi/files.hpp"

namespace herald::test::file_tests {
namespace {

struct with_checkpoints : with_file {
  with_checkpoints() { MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN); }
  with_checkpoints(const with_checkpoints&) = delete;
  with_checkpoints& operator=(const with_checkpoints&) = delete;
  ~with_checkpoints() {
    MPI_Barrier(comm);
    if (rank == 0) std::filesystem::remove_all(checkpoints);
  }

  void cut() { MPIX_Checkpoint_start(checkpoints.c_str(), &rank, sizeof rank, comm, &saving); }
  int finish() { return MPI_Wait(&saving, MPI_STATUS_IGNORE); }

  const std::string checkpoints = folder + "/waves";
  MPI_Request saving = MPI_REQUEST_NULL;
};

TEST_CASE_METHOD(with_checkpoints,
                 "a barrier that crosses a cut fails the wave, in shared memory too") {
  if (size == 1) return;
  const fresh_comm other;
  for (int round = 0; round < 10; ++round) MPI_Barrier(other.comm);
  if (rank == 0) cut();
  MPI_Barrier(other.comm);
  if (rank != 0) cut();
  expect_error(finish(), MPI_ERR_IO, "crossed the cut");
  cut();
  MPI_Barrier(other.comm);
  CHECK(finish() == MPI_SUCCESS);
}

TEST_CASE_METHOD(with_checkpoints,
                 "a receive that has matched unseen fails a wave of either interface") {
  const communicator same = from_mpi(comm).value();
  int word = 0;
  MPI_Request receive = MPI_REQUEST_NULL;
  MPI_Irecv(&word, 1, MPI_INT, rank, 0, comm, &receive);
  MPI_Ssend(&rank, 1, MPI_INT, rank, 0, comm);
  cut();
  expect_error(finish(), MPI_ERR_IO, "a receive was pending");
  CHECK_THAT(same.async_checkpoint(checkpoints, std::string_view()).wait().error().message(),
             Catch::Contains("a receive was pending"));
  MPI_Wait(&receive, MPI_STATUS_IGNORE);

  auto unseen = same.async_receive({.from = rank});
  MPI_Ssend(&rank, 1, MPI_INT, rank, 0, comm);
  cut();
  expect_error(finish(), MPI_ERR_IO, "a receive was pending");
  CHECK(unseen.wait());
  cut();
  CHECK(finish() == MPI_SUCCESS);
}

} // namespace
} // namespace herald::test::file_tests
