// The ULFM calls while nobody fails. tests/survival has the deaths.

#include <span>

#include <mpi-ext.h>

#include "tests/api/mpi/communicators.hpp"

namespace herald::test::communicators {
namespace {

MPI_TEST("a revocation ends what is pending at all ranks, and what comes later") {
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  for (int round = 0; round < 40; ++round)
    MPI_Barrier(comm); // These come to use an `shm_exchange`.
  const std::vector<int> large = series(100'000, 0);
  int word = 0;
  std::array<MPI_Request, 6> pending{};
  MPI_Irecv(&word, 1, MPI_INT, MPI_ANY_SOURCE, 1, comm, pending.data());
  MPI_Issend(&rank, 1, MPI_INT, next, 2, comm, &pending[1]);
  MPI_Isend(large.data(), length(large), MPI_INT, next, 3, comm, &pending[2]);
  MPI_Recv_init(&word, 1, MPI_INT, previous, 4, comm, &pending[3]);
  MPI_Precv_init(&word, 1, 1, MPI_INT, previous, 5, comm, MPI_INFO_NULL, &pending[4]);
  MPI_Psend_init(&rank, 1, 1, MPI_INT, next, 5, comm, MPI_INFO_NULL, &pending[5]);
  MPI_Startall(2, &pending[3]);
  int is_revoked = 1;
  MPIX_Comm_is_revoked(comm, &is_revoked);
  CHECK(is_revoked == 0);
  MPI_Barrier(world);

  if (rank == size - 1) {
    MPIX_Comm_revoke(comm);
  } else {
    expect_error(MPI_Barrier(comm), MPIX_ERR_REVOKED, "has been revoked");
  }
  MPIX_Comm_is_revoked(comm, &is_revoked);
  CHECK(is_revoked == 1);
  for (MPI_Request& each : std::span(pending).first(5))
    expect_error(MPI_Wait(&each, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED, "has been revoked");
  for (MPI_Request& each : std::span(pending).last(3)) MPI_Request_free(&each);
  CHECK(MPI_Send(&rank, 1, MPI_INT, next, 0, comm) == MPIX_ERR_REVOKED);
  CHECK(MPI_Probe(previous, 2, comm, MPI_STATUS_IGNORE) == MPIX_ERR_REVOKED);
  CHECK(MPI_Barrier(world) == MPI_SUCCESS);

  owned_comm fresh;
  REQUIRE(MPIX_Comm_shrink(comm, fresh.out()) == MPI_SUCCESS);
  CHECK(members(group_in(fresh)) == series(size, 0));
  CHECK(MPI_Barrier(fresh) == MPI_SUCCESS);
}

MPI_TEST("a revocation leaves the other parts of a split alone") {
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  owned_comm half;
  MPI_Comm_split(comm, rank % 2, 0, half.out());
  MPI_Barrier(comm);
  if (rank == 0) MPIX_Comm_revoke(half);
  for (int is_revoked = rank % 2; is_revoked == 0;) MPIX_Comm_is_revoked(half, &is_revoked);
  MPI_Barrier(comm);
  int word = 0;
  CHECK(MPI_Iprobe(0, 0, half, &word, MPI_STATUS_IGNORE) ==
        (rank % 2 == 0 ? MPIX_ERR_REVOKED : MPI_SUCCESS));
}

MPI_TEST("agreements give the bits that all have set, and may overlap") {
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  std::array flags{~(1 << rank), rank == size - 1 ? 5 : -1};
  std::array<MPI_Request, 2> both{};
  for (std::size_t i = 0; i < both.size(); ++i) MPIX_Comm_iagree(comm, &flags[i], &both[i]);
  CHECK(MPI_Waitall(2, both.data(), MPI_STATUSES_IGNORE) == MPI_SUCCESS);
  CHECK(flags == std::array{-(1 << size), 5});
  owned_group failed;
  MPIX_Comm_get_failed(comm, failed.out());
  CHECK(members(failed).empty());
  expect_error(MPIX_Comm_ack_failed(comm, -1, flags.data()), MPI_ERR_ARG, "num_to_ack is -1");
}

MPI_TEST("each side of an intercommunicator agrees on the other's flags, and both shrink") {
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  if (size == 1) return;
  owned_comm half, bridge, shrunk;
  MPI_Comm_split(comm, rank % 2, 0, half.out());
  MPI_Intercomm_create(half, 0, comm, 1 - rank % 2, 0, bridge.out());
  int flag = ~(1 << rank);
  CHECK(MPIX_Comm_agree(bridge, &flag) == MPI_SUCCESS);
  CHECK(~flag == ((rank % 2 == 0 ? 0xaaaa : 0x5555) & ((1 << size) - 1)));
  MPIX_Comm_shrink(bridge, shrunk.out());
  MPI_Comm_compare(bridge, shrunk, &flag);
  CHECK(flag == MPI_CONGRUENT);
  CHECK(MPI_Barrier(shrunk) == MPI_SUCCESS);
}

MPI_TEST("a checkpoint is refused for bad arguments") {
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  MPI_Request request = MPI_REQUEST_NULL;
  expect_error(MPIX_Checkpoint_start("", &rank, 4, comm, &request), MPI_ERR_BAD_FILE, "empty");
  expect_error(MPIX_Checkpoint_start("x", nullptr, 4, comm, &request), MPI_ERR_ARG, "state");
  if (size > 1) {
    owned_comm alone;
    MPI_Comm_split(comm, rank, 0, alone.out());
    expect_error(MPIX_Checkpoint_start("x", &rank, 4, alone, &request), MPI_ERR_COMM,
                 "all ranks of the job");
  }
}

} // namespace
} // namespace herald::test::communicators
