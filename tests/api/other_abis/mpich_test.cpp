// What only MPICH's ABI has. This is built with its header.

#include <mpi-ext.h>

#include "tests/api/mpi/world.hpp"

namespace herald::test {
namespace {

TEST_CASE("Herald does not claim the standard ABI") {
  int major = 0, minor = 0;
  MPI_Abi_get_version(&major, &minor);
  CHECK((major == -1 && minor == -1));
}

TEST_CASE("a handle is its own Fortran form, and a status has MPICH's fields") {
  CHECK(MPI_Comm_c2f(world) == world);
  CHECK(MPI_Type_fromint(MPI_Type_toint(MPI_DOUBLE_INT)) == MPI_DOUBLE_INT);
  MPI_Status status{};
  MPI_Status_set_elements_c(&status, MPI_BYTE, (MPI_Count{3} << 32) + 7);
  CHECK((status.count_lo == 7 && status.count_hi_and_cancelled == 6));
}

TEST_CASE("a function of MPICH's own gives an error that names it") {
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  expect_error(MPIX_Waitall_enqueue(0, nullptr, nullptr), MPI_ERR_UNSUPPORTED_OPERATION,
               "MPIX_Waitall_enqueue");
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
}

MPI_TEST("a number that is a constant only in the standard ABI stays invalid") {
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  int value = 0;
  CHECK(MPI_Recv(&value, 1, MPI_INT, MPI_PROC_NULL, -2, comm, MPI_STATUS_IGNORE) == MPI_ERR_TAG);
  CHECK(MPI_Send(&value, 1, MPI_INT, -4, 0, comm) == MPI_ERR_RANK);
  CHECK(MPI_Send(&value, 1, MPI_Datatype{0x209}, MPI_PROC_NULL, 0, comm) == MPI_ERR_TYPE);
  CHECK(MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_Op{0x21}, comm) == MPI_ERR_OP);
}

MPI_TEST("a completion callback gets MPICH's form of the status") {
  int value = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(&value, 1, MPI_INT, previous, MPI_ANY_TAG, comm, &request);
  MPI_Status seen{};
  MPIX_Request_on_complete(
      &request, [](MPI_Status* status, void* to) { *static_cast<MPI_Status*>(to) = *status; },
      &seen);
  CHECK(request == MPI_REQUEST_NULL);
  MPI_Send(&rank, 1, MPI_INT, next, 7, comm);
  while (seen.MPI_TAG == 0) MPIX_Progress_poll(nullptr);
  CHECK((seen.MPI_SOURCE == previous && seen.MPI_TAG == 7 && count_in(seen) == 1));
}

MPI_TEST("NumPy's float16, which is MPICH's own type, can be reduced") {
  constexpr std::uint16_t one = 0x3c00, two = 0x4000;
  std::uint16_t most = rank == size - 1 ? two : one;
  MPI_Allreduce(MPI_IN_PLACE, &most, 1, MPIX_C_FLOAT16, MPI_MAX, comm);
  CHECK(most == two);
}

} // namespace
} // namespace herald::test
