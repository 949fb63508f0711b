// What only Open MPI's ABI has. This is built with its header.

#include <array>

#include "tests/api/mpi/world.hpp"

namespace herald::test {
namespace {

MPI_TEST("an address that is no handle is never read") {
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  const auto nowhere = reinterpret_cast<MPI_Datatype>(0x7f00'0000'0008);
  std::vector<int> ranks = series(size, rank);
  CHECK(MPI_Allgather(MPI_IN_PLACE, 0, nowhere, ranks.data(), 1, MPI_INT, comm) == MPI_SUCCESS);
  for (MPI_Datatype each : {nowhere, reinterpret_cast<MPI_Datatype>(0x209), MPI_2COMPLEX})
    CHECK(MPI_Send(ranks.data(), 1, each, MPI_PROC_NULL, 0, comm) == MPI_ERR_TYPE);
  CHECK(MPI_Send(ranks.data(), 1, MPI_INT, -3, 0, comm) == MPI_ERR_RANK);
}

TEST_CASE("Fortran's handles are Open MPI's small numbers, and a status has its fields") {
  CHECK((MPI_Comm_c2f(world) == 0 && MPI_Type_f2c(17) == MPI_DOUBLE_PRECISION));
  CHECK(MPI_Request_f2c(0) == MPI_REQUEST_NULL);
  MPI_Status status{};
  MPI_Status_set_elements_x(&status, MPI_SHORT, MPI_Count{3} << 32);
  MPI_Status_set_cancelled(&status, 1);
  CHECK((status._ucount == std::size_t{6} << 32 && status._cancelled == 1));
}

MPI_TEST("a text is cut to Open MPI's shorter limit") {
  std::array<char, MPI_MAX_OBJECT_NAME + 1> name{};
  name.back() = '!';
  int length = 0;
  MPI_Comm_set_name(comm, std::string(100, 'n').c_str());
  MPI_Comm_get_name(comm, name.data(), &length);
  CHECK((name.data() == std::string(63, 'n') && length == 63 && name.back() == '!'));
}

MPI_TEST("the modes of windows are not those of files, though their numbers are") {
  MPI_Win win = MPI_WIN_NULL;
  MPI_Win_create(nullptr, 0, 1, MPI_INFO_NULL, comm, &win);
  MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
  CHECK(MPI_Win_lock_all(MPI_MODE_NOCHECK, win) == MPI_SUCCESS);
  MPI_Win_unlock_all(win);
  CHECK(MPI_Win_lock_all(1024, win) == MPI_ERR_ASSERT);
  MPI_Win_free(&win);
}

MPI_TEST("Open MPI's own ways to split give every rank a communicator") {
  for (const int type : {OMPI_COMM_TYPE_CORE, OMPI_COMM_TYPE_SOCKET, OMPI_COMM_TYPE_NUMA,
                         OMPI_COMM_TYPE_HOST, OMPI_COMM_TYPE_CLUSTER}) {
    MPI_Comm part = MPI_COMM_NULL;
    MPI_Comm_split_type(comm, type, 0, MPI_INFO_NULL, &part);
    int members = 0;
    MPI_Comm_size(part, &members);
    CHECK((type >= OMPI_COMM_TYPE_HOST ? members == size : members >= 1));
    MPI_Comm_free(&part);
  }
}

} // namespace
} // namespace herald::test
