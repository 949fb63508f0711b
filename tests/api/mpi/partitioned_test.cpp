#include <algorithm>
#include <random>
#include <span>
#include <thread>

#include "actors/protocols/partitioned/ready_set.hpp"
#include "tests/api/mpi/world.hpp"

namespace herald::test {
namespace {

/// A partitioned message from each rank to the next. `in_type` may leave gaps.
struct partitioned_ring {
  partitioned_ring(MPI_Comm comm, int total, int send_parts, int receive_parts,
                   MPI_Datatype in_type = MPI_INT, int ints_each = 1, int spread = 1)
      : out(series(total, rank)), in(blank(total * spread)) {
    MPI_Psend_init(out.data(), send_parts, total / send_parts, MPI_INT, next, 5, comm,
                   MPI_INFO_NULL, &send);
    MPI_Precv_init(in.data(), receive_parts, total / receive_parts / ints_each, in_type, previous,
                   5, comm, MPI_INFO_NULL, &receive);
  }
  partitioned_ring(const partitioned_ring&) = delete;
  partitioned_ring& operator=(const partitioned_ring&) = delete;
  ~partitioned_ring() {
    MPI_Request_free(&send);
    MPI_Request_free(&receive);
  }

  void start() {
    MPI_Start(&send);
    MPI_Start(&receive);
  }

  MPI_Status wait() {
    MPI_Status status{};
    status.MPI_ERROR = MPI_ERR_OTHER;
    MPI_Wait(&send, MPI_STATUS_IGNORE);
    MPI_Waitall(1, &receive, &status);
    CHECK(status.MPI_ERROR == MPI_SUCCESS);
    return status;
  }

  bool has_arrived(int partition) const {
    int flag = 0;
    MPI_Parrived(receive, partition, &flag);
    return flag != 0;
  }

  std::vector<int> out;
  std::vector<int> in;
  MPI_Request send = MPI_REQUEST_NULL;
  MPI_Request receive = MPI_REQUEST_NULL;
};

TEST_CASE("ready partitions are taken once each, in runs as long as they may be") {
  enum state { idle, ready, taken };
  std::mt19937 random(3);
  for (const std::size_t count : {1U, 64U, 65U, 256U, 700U}) {
    actors::ready_set set(count);
    std::vector<state> model(count, idle);
    while (std::ranges::count(model, taken) < std::ssize(model)) {
      const std::size_t first = random() % count;
      const std::span marked = std::span(model).subspan(first, 1 + random() % (count - first) / 3);
      const auto fresh = static_cast<std::size_t>(std::ranges::count(marked, idle));
      REQUIRE(set.mark({first, marked.size()}) == fresh);
      std::ranges::replace(marked, idle, ready);
      if (std::ranges::count(model, ready) == 0) continue;
      const std::size_t limit = 1 + random() % 150;
      const auto [start, length] = set.take(limit);
      REQUIRE((length >= 1 && length <= limit && start + length <= count));
      const std::span run = std::span(model).subspan(start, length);
      REQUIRE(std::ranges::count(run, ready) == std::ssize(run));
      REQUIRE((length == limit || start + length == count || model[start + length] != ready));
      std::ranges::fill(run, taken);
    }
  }
}

MPI_TEST("partitions that are ready arrive while the others are held back") {
  partitioned_ring ring(comm, 120'000, 6, 4);
  ring.start();
  MPI_Pready_range(3, 4, ring.send); // All of the receiver's third quarter, and some of its last.
  while (!ring.has_arrived(2)) std::this_thread::yield();
  CHECK(std::vector(&ring.in[60'000], &ring.in[90'000]) == series(30'000, previous + 60'000));
  CHECK_FALSE((ring.has_arrived(0) || ring.has_arrived(1) || ring.has_arrived(3)));
  MPI_Barrier(comm);
  const std::array rest{5, 0, 2, 1};
  MPI_Pready_list(4, rest.data(), ring.send);
  for (int partition = 0; partition < 4;) partition += ring.has_arrived(partition) ? 1 : 0;
  int over = 0;
  MPI_Request_get_status(ring.receive, &over, MPI_STATUS_IGNORE);
  CHECK(over == 1);
  const MPI_Status status = ring.wait();
  CHECK((status.MPI_SOURCE == previous && status.MPI_TAG == 5 && count_in(status) == 120'000));
  CHECK(ring.in == series(120'000, previous));
}

MPI_TEST("any two ways to partition a message deliver it in any order, round after round") {
  MPI_Datatype gapped = MPI_DATATYPE_NULL; // Three of five ints, so pieces start within elements.
  MPI_Type_vector(3, 1, 2, MPI_INT, &gapped);
  MPI_Type_commit(&gapped);
  std::mt19937 random(11);
  constexpr int total = 420;
  for (int trial = 0; trial < 6; ++trial) {
    const int send_parts = std::array{1, 7, 60, 105, 210, 420}[static_cast<std::size_t>(trial)];
    partitioned_ring ring(comm, total, send_parts, std::array{1, 4, 35, 140}[random() % 4], gapped,
                          3, 2);
    std::vector<int> order = series(send_parts, 0);
    for (int round = 0; round < 2; ++round) {
      std::ranges::shuffle(order, random);
      std::iota(ring.out.begin(), ring.out.end(), rank + round);
      ring.start();
      for (const int partition : order) MPI_Pready(partition, ring.send);
      ring.wait();
      std::vector<int> expected = blank(2 * total);
      for (std::size_t i = 0; i < total; ++i)
        expected[i / 3 * 5 + i % 3 * 2] = previous + round + static_cast<int>(i);
      REQUIRE(ring.in == expected);
    }
  }
  MPI_Type_free(&gapped);
}

MPI_TEST("threads share out very many tiny partitions, which merge while the receiver is late") {
  constexpr int total = 20'000;
  partitioned_ring ring(comm, total, total, total / 10);
  MPI_Start(&ring.send);
  {
    std::vector<std::jthread> workers;
    workers.reserve(4);
    for (int first = 0; first < 4; ++first) {
      workers.emplace_back([&, first] {
        for (int partition = first; partition < total; partition += 4)
          MPI_Pready(partition, ring.send);
      });
    }
  }
  MPI_Barrier(comm);
  MPI_Start(&ring.receive);
  ring.wait();
  CHECK(ring.in == series(total, previous));
}

MPI_TEST("partitioned requests match in the order of their making, and only each other") {
  int plain = -1;
  MPI_Request wildcard = MPI_REQUEST_NULL;
  MPI_Irecv(&plain, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &wildcard);
  {
    const partitioned_ring never_started(comm, 2, 1, 1);
  }
  partitioned_ring first(comm, 4, 2, 2), second(comm, 4, 2, 2);
  second.out[0] = -7;
  for (partitioned_ring* each : {&second, &first}) {
    each->start();
    MPI_Pready_range(0, 1, each->send);
    each->wait();
  }
  CHECK((first.in[0] == previous && second.in[0] == -7));
  MPI_Send(&rank, 1, MPI_INT, next, 5, comm);
  MPI_Wait(&wildcard, MPI_STATUS_IGNORE);
  CHECK(plain == previous);
}

MPI_TEST("a partitioned message may be empty or shorter than its buffer, but not longer") {
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  for (const int each : {0, 1, 3}) {
    std::vector<int> out = series(6, rank), in = blank(6);
    MPI_Request send = MPI_REQUEST_NULL, receive = MPI_REQUEST_NULL;
    MPI_Psend_init(out.data(), 2, each, MPI_INT, next, 0, comm, MPI_INFO_NULL, &send);
    MPI_Precv_init(in.data(), 4, 1, MPI_INT, previous, 0, comm, MPI_INFO_NULL, &receive);
    MPI_Start(&receive);
    MPI_Start(&send);
    for (const int partition : {1, 0}) MPI_Pready(partition, send);
    MPI_Status status{};
    CHECK(MPI_Wait(&receive, &status) == (each == 3 ? MPI_ERR_TRUNCATE : MPI_SUCCESS));
    CHECK(MPI_Wait(&send, MPI_STATUS_IGNORE) == MPI_SUCCESS);
    CHECK(count_in(status) == std::min(2 * each, 4));
    CHECK(std::ranges::count(in, -1) == 6 - count_in(status));
    for (MPI_Request* request : {&send, &receive}) MPI_Request_free(request);
  }
}

MPI_TEST("an empty partitioned message arrives only once all its partitions are ready") {
  partitioned_ring ring(comm, 0, 2, 2);
  for (int round = 0; round < 2; ++round) {
    ring.start();
    MPI_Pready(0, ring.send);
    MPI_Barrier(comm);
    CHECK_FALSE(ring.has_arrived(1));
    MPI_Barrier(comm);
    MPI_Pready(1, ring.send);
    CHECK(count_in(ring.wait()) == 0);
  }
}

MPI_TEST("partitioned calls refuse what makes no sense, and take MPI_PROC_NULL") {
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  int value = 0;
  MPI_Request none = MPI_REQUEST_NULL;
  const auto receive_from = [&](int source, int tag) {
    return MPI_Precv_init(&value, 1, 1, MPI_INT, source, tag, comm, MPI_INFO_NULL, &none);
  };
  CHECK(receive_from(MPI_ANY_SOURCE, 0) == MPI_ERR_RANK);
  CHECK(receive_from(0, MPI_ANY_TAG) == MPI_ERR_TAG);
  REQUIRE(receive_from(MPI_PROC_NULL, 0) == MPI_SUCCESS);
  MPI_Start(&none);
  MPI_Parrived(none, 0, &value);
  MPI_Status status{};
  MPI_Wait(&none, &status);
  CHECK((value == 1 && status.MPI_SOURCE == MPI_PROC_NULL));
  MPI_Request_free(&none);

  partitioned_ring ring(comm, 4, 2, 2);
  CHECK(MPI_Pready(0, ring.send) == MPI_ERR_REQUEST);
  ring.start();
  CHECK(MPI_Pready(2, ring.send) == MPI_ERR_ARG);
  CHECK(MPI_Pready_range(1, 0, ring.send) == MPI_ERR_ARG);
  CHECK(MPI_Pready(0, ring.receive) == MPI_ERR_REQUEST);
  CHECK(MPI_Parrived(ring.send, 0, &value) == MPI_ERR_REQUEST);
  CHECK(MPI_Request_free(&ring.send) == MPI_ERR_REQUEST);
  MPI_Pready(0, ring.send);
  CHECK(MPI_Pready_range(0, 1, ring.send) == MPI_ERR_ARG); // The new one counts all the same.
  ring.wait();
  CHECK(ring.in == series(4, previous));
}

} // namespace
} // namespace herald::test
