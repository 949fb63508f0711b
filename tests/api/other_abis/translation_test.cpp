// What translating could get wrong. This is built with MPICH's header, and with Open MPI's.

#include <array>
#include <random>

#include <mpi.h>
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

#include "tests/api/mpi/world.hpp"

namespace herald::test {
namespace {

int world_attribute(int keyval) {
  int* value = nullptr;
  int found = 0;
  MPI_Comm_get_attr(world, keyval, static_cast<void*>(&value), &found);
  REQUIRE(found);
  return *value;
}

TEST_CASE("the program runs on Herald") {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  CHECK_THAT(text.data(), Catch::StartsWith("Herald"));
}

TEST_CASE("any source, tag, error and count survive a trip through a status") {
  std::mt19937_64 random(12);
  for (int i = -1100; i < 20'000; ++i) {
    const int number = i < 17'000 ? i : static_cast<int>(random() >> 33);
    const auto bytes = static_cast<MPI_Count>(random() >> (1 + i % 63 * (i > 0)));
    MPI_Status status{};
    status.MPI_SOURCE = status.MPI_TAG = status.MPI_ERROR = number;
    MPI_Status_set_elements_x(&status, MPI_BYTE, bytes);
    MPI_Status_set_cancelled(&status, i % 2);
    MPI_Count count = 0;
    int cancelled = 0;
    MPI_Get_elements_x(&status, MPI_BYTE, &count);
    MPI_Test_cancelled(&status, &cancelled);
    CAPTURE(number, bytes);
    REQUIRE((count == bytes && (cancelled != 0) == (i % 2 != 0) && status.MPI_ERROR == number));
    REQUIRE((status.MPI_SOURCE == number && status.MPI_TAG == number));
  }
}

MPI_TEST("a call leaves alone the results that it does not give") {
  MPI_Request request = MPI_REQUEST_NULL;
  int value = 0, done = 1;
  MPI_Irecv(&value, 1, MPI_INT, rank, MPI_ANY_TAG, comm, &request);
  MPI_Status status{};
  status.MPI_SOURCE = 3;
  status.MPI_ERROR = 5;
  MPI_Testall(1, &request, &done, &status);
  CHECK((done == 0 && status.MPI_SOURCE == 3 && status.MPI_ERROR == 5));
  MPI_Send(&rank, 1, MPI_INT, rank, 9, comm);
  MPI_Wait(&request, &status);
  CHECK((request == MPI_REQUEST_NULL && status.MPI_TAG == 9 && status.MPI_ERROR == 5));
}

MPI_TEST("long arrays of requests and statuses are translated whole") {
  constexpr std::size_t count = 300;
  std::vector<MPI_Request> requests(count, MPI_REQUEST_NULL);
  std::vector<MPI_Status> statuses(count);
  for (std::size_t i = 0; i < count; i += 2)
    MPI_Irecv(nullptr, 0, MPI_INT, MPI_PROC_NULL, 0, comm, &requests[i]);
  MPI_Waitall(count, requests.data(), statuses.data());
  CHECK(requests == std::vector(count, MPI_REQUEST_NULL));
  CHECK(statuses[count - 2].MPI_SOURCE == MPI_PROC_NULL);
  CHECK(statuses[count - 1].MPI_SOURCE == MPI_ANY_SOURCE);
}

TEST_CASE("each error class is its own class, and added ones follow the last") {
  for (const int each : {MPI_ERR_REQUEST, MPI_ERR_PROC_ABORTED, MPI_ERR_IN_STATUS, MPI_T_ERR_MEMORY,
                         MPIX_ERR_PROC_FAILED, MPIX_ERR_PROC_FAILED_PENDING, MPIX_ERR_REVOKED})
    expect_error(each, each, "e");
  int added = 0;
  MPI_Add_error_class(&added);
  CHECK(added > MPI_ERR_LASTCODE);
  CHECK(world_attribute(MPI_LASTUSEDCODE) == added);
  CHECK(world_attribute(MPI_IO) == MPI_ANY_SOURCE);
}

TEST_CASE("a distributed array may have blocks of 19, and its contents come back as given") {
  const std::array sizes{57, 4}, grid{2, 1};
  const std::array<int, 2> ways{MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_BLOCK};
  const std::array<int, 2> blocks{19, MPI_DISTRIBUTE_DFLT_DARG};
  MPI_Datatype type = MPI_DATATYPE_NULL, old = MPI_DATATYPE_NULL;
  MPI_Type_create_darray(2, 1, 2, sizes.data(), ways.data(), blocks.data(), grid.data(),
                         MPI_ORDER_FORTRAN, MPI_CHAR, &type);
  int bytes = 0;
  MPI_Type_size(type, &bytes);
  CHECK(bytes == 19 * 4);
  std::vector<int> integers = blank(12);
  MPI_Type_get_contents(type, 12, 0, 1, integers.data(), nullptr, &old);
  CHECK(integers == std::vector<int>{2, 1, 2, 57, 4, ways[0], ways[1], blocks[0], blocks[1], 2, 1,
                                     MPI_ORDER_FORTRAN});
  CHECK(old == MPI_CHAR);
  MPI_Type_free(&type);
}

TEST_CASE("the bounds markers and the functions that MPI 3.0 removed still work") {
  std::array lengths{1, 2, 1};
  std::array<MPI_Aint, 3> places{-4, 0, 40};
  std::array types{MPI_LB, MPI_INT, MPI_UB};
  MPI_Datatype both = MPI_DATATYPE_NULL, upper = MPI_DATATYPE_NULL;
  MPI_Type_struct(3, lengths.data(), places.data(), types.data(), &both);
  MPI_Type_create_struct(2, &lengths[1], &places[1], &types[1], &upper);
  MPI_Aint lb = 0, ub = 0, extent = 0;
  MPI_Type_lb(both, &lb);
  MPI_Type_ub(both, &ub);
  MPI_Type_extent(upper, &extent);
  int bytes = 0;
  MPI_Type_size(both, &bytes);
  CHECK((lb == -4 && ub == 40 && extent == 40 && bytes == 8));
  for (MPI_Datatype* each : {&both, &upper}) MPI_Type_free(each);
}

MPI_TEST("handles go to Fortran and back") {
  CHECK(MPI_Comm_f2c(MPI_Comm_c2f(comm)) == comm);
  CHECK(MPI_File_f2c(MPI_File_c2f(MPI_FILE_NULL)) == MPI_FILE_NULL);
  CHECK(MPI_Type_f2c(MPI_Type_c2f(MPI_DOUBLE_INT)) == MPI_DOUBLE_INT);
}

MPI_TEST("a spawn that fails gives every rank the ABI's codes, and ignores the others' arguments") {
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  std::string name = "/no/such/program";
  char* command = name.data();
  const int two = 2;
  const MPI_Info info = MPI_INFO_NULL;
  const auto* const nowhere = reinterpret_cast<const MPI_Info*>(8);
  std::vector<int> codes = blank(3);
  MPI_Comm children = world;
  CHECK(MPI_Comm_spawn_multiple(1, &command, MPI_ARGVS_NULL, &two, rank == 0 ? &info : nowhere, 0,
                                comm, &children, codes.data()) == MPI_ERR_SPAWN);
  CHECK(codes == std::vector{MPI_ERR_SPAWN, MPI_ERR_SPAWN, -1});
  CHECK(children == MPI_COMM_NULL);
}

} // namespace
} // namespace herald::test
