// Blocking collectives, once their communicator has shm exchanges.

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <random>
#include <span>

#include <herald/mpi.hpp>
#include <mpi-ext.h>

#include "tests/api/mpi/world.hpp"

namespace herald::test {
namespace {

constexpr int large_count = 32 << 10;

void earn_shm_collectives(MPI_Comm comm) {
  const int count = std::max(large_count, 4096 * size);
  std::vector<double> numbers(static_cast<std::size_t>(count));
  for (int i = 0; i < 8; ++i) MPI_Barrier(comm);
  for (int i = 0; i < 8; ++i)
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_INT, numbers.data(), 1, MPI_INT, comm);
  for (int i = 0; i < 3; ++i)
    MPI_Allreduce(MPI_IN_PLACE, numbers.data(), count, MPI_DOUBLE, MPI_SUM, comm);
}

bool can_have_shm_collectives() {
  const char* mode = std::getenv("HERALD_PROGRESS");
  return size > 1 && std::getenv("HERALD_TRANSPORTS") == nullptr &&
         (mode == nullptr || mode != std::string_view("thread"));
}

double sent_bytes() {
  const snapshot now = mpi_snapshot().value();
  return now.sum("peer", "sent_eager_bytes") + now.sum("peer", "sent_rendezvous_bytes");
}

MPI_TEST("a blocking allreduce gives the bits of a nonblocking one, whoever is late",
         "[collective][tree]") {
  earn_shm_collectives(comm);
  std::mt19937 common(7);
  std::mt19937 own(static_cast<unsigned>(rank));
  for (const int count : {1, 2, 7, 30, 31, 4096 * size, 8192 * size + 1, 17'000 * size - 1, 0, 1}) {
    // Magnitudes vary, so that any other order of additions would show.
    std::vector<double> input(static_cast<std::size_t>(count));
    for (double& each : input)
      each = std::ldexp(static_cast<double>(own()), static_cast<int>(own() % 40));
    std::vector<double> expected(input.size());
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(input.data(), expected.data(), count, MPI_DOUBLE, MPI_SUM, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);

    if (static_cast<int>(common() >> 1) % (2 * size) == rank) ::usleep(2000);
    std::vector<double> sum(input.size());
    MPI_Allreduce(input.data(), sum.data(), count, MPI_DOUBLE, MPI_SUM, comm);
    MPI_Allreduce(MPI_IN_PLACE, input.data(), count, MPI_DOUBLE, MPI_SUM, comm);
    CAPTURE(count);
    CHECK((sum == expected && input == expected));
  }
}

MPI_TEST("a maximum treats NaNs alike in every form", "[collective]") {
  earn_shm_collectives(comm);
  std::vector<double> blocking(4096 * static_cast<std::size_t>(size + 1), 1);
  for (auto i = static_cast<std::size_t>(rank); i < blocking.size(); i += 11) blocking[i] = NAN;
  std::vector<double> scheduled = blocking;
  const auto count = static_cast<int>(blocking.size());
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(MPI_IN_PLACE, scheduled.data(), count, MPI_DOUBLE, MPI_MAX, comm, &request);
  MPI_Allreduce(MPI_IN_PLACE, blocking.data(), count, MPI_DOUBLE, MPI_MAX, comm);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK(
      std::ranges::equal(std::as_bytes(std::span(blocking)), std::as_bytes(std::span(scheduled))));
}

MPI_TEST("allreduces on one host soon need no data in messages", "[collective]") {
  earn_shm_collectives(comm);
  const double before = sent_bytes();
  for (int i = 0; i < 50; ++i) {
    std::vector<int> numbers = series(i % 10 == 0 ? 2 * large_count : 3, i + rank);
    MPI_Allreduce(MPI_IN_PLACE, numbers.data(), static_cast<int>(numbers.size()), MPI_INT, MPI_MAX,
                  comm);
    CHECK((numbers == series(static_cast<int>(numbers.size()), i + size - 1)));
  }
  CHECK((sent_bytes() == before) == (can_have_shm_collectives() || size == 1));
}

MPI_TEST("nor do small allgathers and alltoalls, in place or with any layout", "[collective]") {
  earn_shm_collectives(comm);
  MPI_Datatype spaced = MPI_DATATYPE_NULL;
  MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced);
  MPI_Type_commit(&spaced);
  const double before = sent_bytes();
  for (int round = 0; round < 20; ++round) {
    const int own = round + rank;
    std::vector<int> all = blank(2 * size);
    MPI_Allgather(&own, 1, MPI_INT, all.data(), 1, spaced, comm);
    std::vector<int> swapped = series(size, rank * size + round);
    MPI_Alltoall(MPI_IN_PLACE, 0, MPI_INT, swapped.data(), 1, MPI_INT, comm);
    for (int from = 0; from < size; ++from) {
      const auto at = static_cast<std::size_t>(from);
      REQUIRE((all[2 * at] == round + from && all[2 * at + 1] == -1));
      REQUIRE(swapped[at] == from * size + round + rank);
    }
  }
  CHECK((sent_bytes() == before) == (can_have_shm_collectives() || size == 1));
  MPI_Type_free(&spaced);
}

MPI_TEST("their parts are right at every size around the largest that a note holds",
         "[collective]") {
  earn_shm_collectives(comm);
  for (int count = 0; count <= 62; ++count) {
    std::vector<int> all = blank(count * size + 1);
    MPI_Allgather(series(count, count * rank).data(), count, MPI_INT, all.data(), count, MPI_INT,
                  comm);
    std::vector<int> expected = series(count * size, 0);
    expected.push_back(-1);
    REQUIRE(all == expected);
    std::vector<int> back = blank(count * size + 1);
    MPI_Alltoall(all.data(), count, MPI_INT, back.data(), count, MPI_INT, comm);
    for (int at = 0; at < count * size; ++at)
      REQUIRE(back[static_cast<std::size_t>(at)] == count * rank + at % count);
    REQUIRE(back.back() == -1);
  }
}

MPI_TEST("a part in a note may be smaller than its room, but not larger", "[.crowd]") {
  std::vector<int> all = blank(2 * size);
  for (int i = 0; i < 8; ++i) MPI_Allgather(MPI_IN_PLACE, 0, MPI_INT, all.data(), 1, MPI_INT, comm);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  const std::vector<int> own = series(3, rank);
  CHECK(MPI_Allgather(own.data(), rank == 0 ? 1 : 2, MPI_INT, all.data(), 2, MPI_INT, comm) ==
        MPI_SUCCESS);
  CHECK(std::vector(all.begin(), all.begin() + 4) == std::vector{0, -1, 1, 2});
  CHECK(MPI_Allgather(own.data(), rank == 0 ? 3 : 2, MPI_INT, all.data(), 2, MPI_INT, comm) ==
        MPI_ERR_TRUNCATE);
  CHECK(MPI_Barrier(comm) == MPI_SUCCESS);
}

MPI_TEST("nor do the small allreduces of many ranks that share processors, whoever is late",
         "[.crowd]") {
  for (int i = 0; i < 8; ++i) MPI_Barrier(comm);
  const double before = sent_bytes();
  for (int i = 0; i < 30; ++i) {
    if (i % 3 == 0 && rank == i * 7 % size) ::usleep(50'000); // The others fall asleep.
    int sum = rank + i;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm);
    CHECK(sum == size * (size - 1) / 2 + size * i);
  }
  if (size <= ::sysconf(_SC_NPROCESSORS_ONLN)) {
    WARN("SKIPPED: this needs fewer processors than ranks.");
    return;
  }
  CHECK(sent_bytes() == before);
}

MPI_TEST("among many ranks, a count that differs is an error at all of them", "[.crowd]") {
  for (int i = 0; i < 8; ++i) MPI_Barrier(comm);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  for (const int odd_one : {0, size / 2, size - 1}) {
    std::vector<int> numbers = series(2, 1);
    CHECK(MPI_Allreduce(MPI_IN_PLACE, numbers.data(), rank == odd_one ? 2 : 1, MPI_INT, MPI_SUM,
                        comm) == MPI_ERR_TRUNCATE);
    int one = 1;
    CHECK(MPI_Allreduce(MPI_IN_PLACE, &one, 1, MPI_INT, MPI_SUM, comm) == MPI_SUCCESS);
    CHECK(one == size);
  }
}

MPI_TEST("a rank in a barrier still moves the messages that others wait for", "[collective]") {
  earn_shm_collectives(comm);
  std::vector<int> data = rank == 0 ? series(1 << 16, 0) : blank(1 << 16);
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == 0 && size > 1) MPI_Issend(data.data(), 1 << 16, MPI_INT, 1, 0, comm, &request);
  if (rank == 1) MPI_Recv(data.data(), 1 << 16, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE);
  MPI_Barrier(comm);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (rank <= 1) CHECK(data.back() == (1 << 16) - 1);
}

MPI_TEST("counts that differ are an error, after which the communicator works", "[collective]") {
  earn_shm_collectives(comm);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  std::vector<int> numbers = series(2, 1);
  const int code =
      MPI_Allreduce(MPI_IN_PLACE, numbers.data(), rank == 0 ? 2 : 1, MPI_INT, MPI_SUM, comm);
  if (rank == 1 || can_have_shm_collectives()) CHECK(code == MPI_ERR_TRUNCATE);
  int one = 1;
  CHECK(MPI_Allreduce(MPI_IN_PLACE, &one, 1, MPI_INT, MPI_SUM, comm) == MPI_SUCCESS);
  CHECK(one == size);
}

MPI_TEST("the 16-byte Fortran numbers can be reduced", "[collective]") {
  const __int128_t big = __int128_t{1} << 100;
  __int128_t sum = rank == 0 ? -big : big;
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INTEGER16, MPI_SUM, comm);
  CHECK((sum == (size - 2) * big));
#if defined(__SIZEOF_FLOAT128__)
  auto most = static_cast<__float128>(big + rank);
  MPI_Allreduce(MPI_IN_PLACE, &most, 1, MPI_REAL16, MPI_MAX, comm);
  CHECK((static_cast<__int128_t>(most) == big + size - 1));
#endif
}

MPI_TEST("the 2-byte floating-point numbers can be reduced", "[collective]") {
  struct format {
    MPI_Datatype type;
    std::uint16_t one, two, minus_two, step_above_one;
  };
  for (const auto& [type, one, two, minus_two, step] :
       {format{MPIX_C_FLOAT16, 0x3c00, 0x4000, 0xc000, 0x1400},
        format{MPI_REAL2, 0x3c00, 0x4000, 0xc000, 0x1400},
        format{MPIX_BFLOAT16, 0x3f80, 0x4000, 0xc000, 0x3c00}}) {
    std::uint16_t least = rank == 0 ? minus_two : one;
    MPI_Allreduce(MPI_IN_PLACE, &least, 1, type, MPI_MIN, comm);
    CHECK(least == minus_two);

    // Above 2 that is half a step, so the last two sums are ties.
    const std::vector<std::uint16_t> in{one, one, two, static_cast<std::uint16_t>(two + 1)};
    std::vector<std::uint16_t> sums{one, step, step, step};
    MPI_Reduce_local(in.data(), sums.data(), 4, type, MPI_SUM);
    CHECK(std::vector<int>(sums.begin(), sums.end()) ==
          std::vector<int>{two, one + 1, two, two + 2});
  }
}

} // namespace
} // namespace herald::test
