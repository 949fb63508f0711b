#include "tests/api/mpi/world.hpp"

namespace herald::test {
namespace {

MPI_TEST("a duplicate has the same ranks, and its own messages") {
  int relation = 0;
  MPI_Comm_compare(world, comm, &relation);
  CHECK(relation == MPI_CONGRUENT);
  const std::array<int, 2> values{1, 2};
  MPI_Send(values.data(), 1, MPI_INT, next, 0, world);
  MPI_Send(&values[1], 1, MPI_INT, next, 0, comm);
  std::array<int, 2> received{};
  MPI_Recv(&received[1], 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, MPI_STATUS_IGNORE);
  MPI_Recv(received.data(), 1, MPI_INT, previous, 0, world, MPI_STATUS_IGNORE);
  CHECK(received == values);
}

MPI_TEST("a split groups by colour, orders by key, and leaves out MPI_UNDEFINED") {
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(comm, rank == 2 ? MPI_UNDEFINED : rank % 2, -rank, &half);
  REQUIRE((half == MPI_COMM_NULL) == (rank == 2));
  if (half == MPI_COMM_NULL) return;
  std::vector<int> expected;
  for (int each = size - 1; each >= 0; --each) {
    if (each % 2 == rank % 2 && each != 2) expected.push_back(each);
  }
  int members = 0;
  MPI_Comm_size(half, &members);
  std::vector<int> all = blank(members);
  MPI_Allgather(&rank, 1, MPI_INT, all.data(), 1, MPI_INT, half);
  CHECK(all == expected);
  MPI_Comm_free(&half);
}

MPI_TEST("handles survive conversion to integers, and predefined attributes are there") {
  CHECK(MPI_Comm_fromint(MPI_Comm_toint(comm)) == comm);
  CHECK(MPI_Type_fromint(MPI_Type_toint(MPI_INT)) == MPI_INT);
  int* bound = nullptr;
  int flag = 0;
  MPI_Comm_get_attr(comm, MPI_TAG_UB, &bound, &flag);
  CHECK((flag == 1 && *bound == INT_MAX));
  MPI_Query_thread(&flag);
  CHECK(flag == MPI_THREAD_MULTIPLE);
}

} // namespace
} // namespace herald::test
