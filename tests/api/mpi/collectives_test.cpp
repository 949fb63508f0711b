#include <complex>

#include "tests/api/mpi/world.hpp"

namespace herald::test {
namespace {

MPI_TEST("no rank leaves a barrier before the last one has entered", "[collective]") {
  // The ranks share a host, and so a clock.
  const double entered = MPI_Wtime();
  MPI_Barrier(comm);
  const double left = MPI_Wtime();
  double last = 0;
  MPI_Allreduce(&entered, &last, 1, MPI_DOUBLE, MPI_MAX, comm);
  CHECK(left >= last);
}

MPI_TEST("broadcast, scatter and gather work from every root", "[collective]") {
  const int count = GENERATE(0, 2, 30'000);
  const bool in_place = GENERATE(false, true);
  for (int root = 0; root < size; ++root) {
    std::vector<int> all = rank == root ? series(count * size, root) : blank(count * size);
    MPI_Bcast(all.data(), count * size, MPI_INT, root, comm);
    REQUIRE((all == series(count * size, root)));
    std::vector<int> mine = blank(count);
    const bool stays = in_place && rank == root;
    void* own = stays ? MPI_IN_PLACE : mine.data();
    MPI_Scatter(all.data(), count, MPI_INT, own, count, MPI_INT, root, comm);
    REQUIRE((stays || mine == series(count, root + rank * count)));
    all = blank(count * size);
    if (stays)
      std::ranges::copy(series(count, root + rank * count),
                        all.begin() + std::ptrdiff_t{rank} * count);
    MPI_Gather(own, count, MPI_INT, all.data(), count, MPI_INT, root, comm);
    REQUIRE((all == (rank == root ? series(count * size, root) : blank(count * size))));
  }
}

MPI_TEST("allgather and alltoall put each part in its place", "[collective]") {
  const int count = GENERATE(0, 2, 30'000);
  const bool in_place = GENERATE(false, true);
  const std::vector<int> mine = series(count, rank * count);
  std::vector<int> all = blank(count * size);
  if (in_place) std::ranges::copy(mine, all.begin() + std::ptrdiff_t{rank} * count);
  MPI_Allgather(in_place ? MPI_IN_PLACE : mine.data(), count, MPI_INT, all.data(), count, MPI_INT,
                comm);
  REQUIRE((all == series(count * size, 0)));

  const std::vector<int> outgoing = series(count * size, rank * count * size);
  all = in_place ? outgoing : blank(count * size);
  MPI_Alltoall(in_place ? MPI_IN_PLACE : outgoing.data(), count, MPI_INT, all.data(), count,
               MPI_INT, comm);
  std::vector<int> expected;
  for (int from = 0; from < size; ++from)
    std::ranges::copy(series(count, (from * size + rank) * count), std::back_inserter(expected));
  REQUIRE((all == expected));
}

MPI_TEST("sums are right at every root and on all ranks", "[collective]") {
  const int count = GENERATE(0, 1, 1000, 50'003);
  const bool in_place = GENERATE(false, true);
  const std::vector<int> mine = series(count, rank);
  std::vector<int> expected = series(count, 0);
  for (int& each : expected) each = each * size + size * (size - 1) / 2;
  for (int root = 0; root < size; ++root) {
    std::vector<int> sum = in_place ? mine : blank(count);
    MPI_Reduce(in_place && rank == root ? MPI_IN_PLACE : mine.data(), sum.data(), count, MPI_INT,
               MPI_SUM, root, comm);
    REQUIRE((rank != root || sum == expected));
  }
  std::vector<int> sum = in_place ? mine : blank(count);
  MPI_Allreduce(in_place ? MPI_IN_PLACE : mine.data(), sum.data(), count, MPI_INT, MPI_SUM, comm);
  REQUIRE((sum == expected));
}

MPI_TEST("a floating-point sum has the same bits on every rank", "[collective]") {
  const int count = GENERATE(50, 20'000);
  std::vector<double> sum;
  for (const int each : series(count, 1)) sum.push_back(1.0 / (each * 7 + rank * 13));
  MPI_Allreduce(MPI_IN_PLACE, sum.data(), count, MPI_DOUBLE, MPI_SUM, comm);
  std::vector<double> first = sum;
  MPI_Bcast(first.data(), count, MPI_DOUBLE, 0, comm);
  CHECK((sum == first));
}

MPI_TEST("each predefined operator computes its own function", "[collective]") {
  const auto all = [&](auto value, MPI_Datatype type, MPI_Op op) {
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, type, op, comm);
    return value;
  };
  CHECK(all(static_cast<short>(-rank), MPI_SHORT, MPI_MIN) == 1 - size);
  CHECK(all(rank == 0 ? ~0U : 1U, MPI_UNSIGNED, MPI_MAX) == ~0U);
  CHECK(all(-2L, MPI_LONG, MPI_PROD) == (size % 2 == 0 ? 1 : -1) * (1L << size));
  CHECK(all(1 << rank, MPI_INT, MPI_BOR) == (1 << size) - 1);
  CHECK(all(~(1 << rank), MPI_INT, MPI_BAND) == -(1 << size));
  CHECK(all(std::uint8_t{5}, MPI_BYTE, MPI_BXOR) == size % 2 * 5);
  CHECK(all(rank != 1, MPI_CXX_BOOL, MPI_LAND) == (size == 1));
  CHECK(all(rank == 0, MPI_C_BOOL, MPI_LOR));
  CHECK(all(rank + 1, MPI_INT, MPI_LXOR) == size % 2);
  CHECK(all(std::complex<double>(1, 2), MPI_C_DOUBLE_COMPLEX, MPI_SUM).imag() == 2 * size);
  struct located {
    double value;
    int index;
  };
  CHECK(all(located{rank % 2 * 1.0, rank}, MPI_DOUBLE_INT, MPI_MAXLOC).index ==
        std::min(1, size - 1));
  CHECK(all(located{-1.0 * rank, rank}, MPI_DOUBLE_INT, MPI_MINLOC).index == size - 1);
}

MPI_TEST("a user's operator sees its operands in rank order, in their own layout", "[collective]") {
  // An element is the first and the last rank of a run, with a gap between them.
  const auto join = [](void* in, void* inout, int* /*count*/, MPI_Datatype* /*type*/) {
    const int* left = static_cast<int*>(in);
    int* right = static_cast<int*>(inout);
    right[0] = left[2] + 1 == right[0] ? left[0] : -100;
  };
  MPI_Op op = MPI_OP_NULL;
  MPI_Datatype run = MPI_DATATYPE_NULL;
  MPI_Op_create(join, 0, &op);
  MPI_Type_vector(2, 1, 2, MPI_INT, &run);
  MPI_Type_commit(&run);
  std::array<int, 3> data{rank, 77, rank};
  MPI_Allreduce(MPI_IN_PLACE, data.data(), 1, run, op, comm);
  CHECK(data == std::array{0, 77, size - 1});
  MPI_Type_free(&run);
  MPI_Op_free(&op);
}

} // namespace
} // namespace herald::test
