#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <herald/mpi.hpp>
#include <mpi-ext.h>

#include "tests/api/mpi/world.hpp"

namespace herald::test {
namespace {

using namespace std::literals;
using statuses = std::vector<MPI_Status>;

void record(MPI_Status* status, void* all) {
  static_cast<statuses*>(all)->push_back(*status);
}

void loop_until(const statuses& all, std::size_t count) {
  pollfd entry{-1, POLLIN, 0};
  REQUIRE(MPIX_Progress_fd(&entry.fd) == MPI_SUCCESS);
  for (int run = 0; all.size() < count;) {
    const std::size_t before = all.size();
    REQUIRE(::poll(&entry, 1, 60'000) == 1);
    MPIX_Progress_poll(&run);
    CHECK(all.size() == before + static_cast<std::size_t>(run));
  }
}

MPI_TEST("a request's callback runs in a poll, with its status", "[event_loop]") {
  const int count = GENERATE(1, 500'000);
  std::vector<int> into = blank(count);
  const std::vector<int> data = series(count, rank);
  statuses received;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(into.data(), count, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &request);
  MPIX_Request_on_complete(&request, record, &received);
  CHECK(request == MPI_REQUEST_NULL);
  MPI_Send(data.data(), count, MPI_INT, next, 5, comm);
  MPI_Barrier(comm);
  CHECK(received.empty());
  loop_until(received, 1);
  CHECK(received[0].MPI_SOURCE == previous);
  CHECK(received[0].MPI_TAG == 5);
  CHECK(received[0].MPI_ERROR == MPI_SUCCESS);
  CHECK(count_in(received[0]) == count);
  CHECK((into == series(count, previous)));
}

MPI_TEST("null, paired, failed and cancelled requests all reach their callbacks", "[event_loop]") {
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  statuses all;
  MPI_Request request = MPI_REQUEST_NULL;
  MPIX_Request_on_complete(&request, record, &all);
  loop_until(all, 1);
  CHECK(all[0].MPI_SOURCE == MPI_ANY_SOURCE);

  std::vector<int> data = series(300'000, rank);
  int first = -1;
  MPI_Isendrecv(data.data(), 300'000, MPI_INT, next, 1, &first, 1, MPI_INT, previous, 1, comm,
                &request);
  MPIX_Request_on_complete(&request, record, &all);
  loop_until(all, 2);
  CHECK(all[1].MPI_ERROR == MPI_ERR_TRUNCATE);
  CHECK(first == previous);

  MPI_Issend(&first, 1, MPI_INT, next, 2, comm, &request);
  MPI_Request copy = request;
  MPIX_Request_on_complete(&request, record, &all);
  CHECK(MPI_Wait(&copy, MPI_STATUS_IGNORE) == MPI_ERR_REQUEST);
  CHECK(MPIX_Request_on_complete(&copy, record, &all) == MPI_ERR_REQUEST);
  MPI_Cancel(&copy);
  loop_until(all, 3);
  int cancelled = 0;
  MPI_Test_cancelled(&all[2], &cancelled);
  CHECK(cancelled == 1);
}

MPI_TEST("a persistent request serves again after its callback, or is freed by it",
         "[event_loop]") {
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  statuses all;
  int value = -1;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Recv_init(&value, 1, MPI_INT, previous, 0, comm, &request);
  for (int round = 0; round < 3; ++round) {
    REQUIRE(MPI_Start(&request) == MPI_SUCCESS);
    MPIX_Request_on_complete(&request, record, &all);
    CHECK(MPI_Start(&request) == MPI_ERR_REQUEST);
    if (round == 2) MPI_Request_free(&request);
    MPI_Send(&round, 1, MPI_INT, next, 0, comm);
    loop_until(all, all.size() + 1);
    CHECK(value == round);
  }
}

MPI_TEST("a forked child's MPI_Finalize leaves its parent's job alone", "[event_loop]") {
  const pid_t child = ::fork();
  if (child == 0) ::_exit(MPI_Finalize());
  int status = -1;
  ::waitpid(child, &status, 0);
  CHECK(status == 0);
  CHECK(MPI_Barrier(world) == MPI_SUCCESS);
}

MPI_TEST("MPI and the C++ interface share a communicator and a descriptor", "[event_loop]") {
  const communicator same = from_mpi(comm).value();
  CHECK(same.rank() == rank);
  CHECK(from_mpi(MPI_COMM_NULL) == errc::invalid_argument);
  CHECK(mpi_snapshot()->find("communicator", "0", "size").value().value == size);

  same.send(std::array{rank}, {.to = next, .tag = 3}).value();
  int value = -1;
  MPI_Recv(&value, 1, MPI_INT, previous, 3, comm, MPI_STATUS_IGNORE);
  CHECK(value == previous);

  statuses all;
  same.async_receive({.tag = 4}).then(mpi_queue(), [&](const result<message>& got) {
    all.push_back(
        {.MPI_SOURCE = got->as<int>()[0], .MPI_TAG = 0, .MPI_ERROR = 0, .MPI_internal = {}});
  });
  MPI_Send(&rank, 1, MPI_INT, next, 4, comm);
  loop_until(all, 1);
  CHECK(all[0].MPI_SOURCE == previous);

  std::array ones{1};
  operation sum = from_mpi(comm)->async_allreduce(ones, reduction::sum);
  MPI_Allreduce(&rank, &value, 1, MPI_INT, MPI_MAX, comm);
  CHECK(sum.wait());
  CHECK(ones[0] == size);
  CHECK(value == size - 1);

  const runtime beside = runtime::start().value();
  CHECK(beside.world().async_barrier().wait());
  MPI_Barrier(comm);
}

MPI_TEST("MPI_ANY_TAG leaves the tags that no status can give to the C++ interface") {
  const communicator same = from_mpi(comm).value();
  const std::uint64_t large = (std::uint64_t{1} << GENERATE(31, 32, 63)) + 7;
  same.send(std::array{1}, {.to = rank, .tag = large}).value();
  same.send(std::array{2}, {.to = rank, .tag = INT_MAX}).value();
  int value = 0;
  MPI_Status status;
  MPI_Recv(&value, 1, MPI_INT, rank, MPI_ANY_TAG, comm, &status);
  CHECK((value == 2 && status.MPI_TAG == INT_MAX));
  CHECK(same.async_receive({.tag = large}).wait()->as<int>()[0] == 1);
}

} // namespace
} // namespace herald::test
