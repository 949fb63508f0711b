#include "tests/api/mpi/world.hpp"

namespace herald::test {
namespace {

bool was_cancelled(MPI_Request& request) {
  MPI_Status status;
  int flag = 0;
  MPI_Cancel(&request);
  MPI_Wait(&request, &status);
  MPI_Test_cancelled(&status, &flag);
  return flag != 0;
}

MPI_TEST("unmatched sends and receives are cancelled, and leave nothing behind") {
  const int count = GENERATE(1, 100'000);
  std::vector<int> data = blank(count);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Comm_attach_buffer(comm, MPI_BUFFER_AUTOMATIC, 0);
  for (const auto send : {MPI_Isend, MPI_Issend, MPI_Ibsend}) {
    for (const int dest : {rank, next}) {
      send(data.data(), count, MPI_INT, dest, 1, comm, &request);
      CHECK(was_cancelled(request));
    }
  }
  MPI_Barrier(comm);
  MPI_Recv_init(data.data(), count, MPI_INT, previous, 1, comm, &request);
  MPI_Start(&request);
  CHECK(was_cancelled(request));
  MPI_Barrier(comm);
  MPI_Startall(1, &request);
  MPI_Ssend(series(count, 9).data(), count, MPI_INT, next, 1, comm);
  MPI_Barrier(comm);
  CHECK_FALSE(was_cancelled(request));
  CHECK((data == series(count, 9)));
  MPI_Request_free(&request);
}

/// Three receives, of which the one with tag 1 is satisfied at first, and a null request.
struct some_done : fresh_comm {
  some_done() {
    for (std::size_t tag = 0; tag < 3; ++tag)
      MPI_Irecv(nullptr, 0, MPI_INT, rank, static_cast<int>(tag), comm, &requests.at(tag));
    satisfy(1);
  }
  void satisfy(int tag) const { MPI_Ssend(nullptr, 0, MPI_INT, rank, tag, comm); }

  std::array<MPI_Request, 4> requests{MPI_REQUEST_NULL, MPI_REQUEST_NULL, MPI_REQUEST_NULL,
                                      MPI_REQUEST_NULL};
  std::array<MPI_Status, 4> statuses{};
  std::array<int, 4> indices{};
  int flag = 0;
  int index = 0;
  int count = 0;
};

TEST_CASE_METHOD(some_done, "the any and some calls report just what is done") {
  MPI_Request_get_status_any(4, requests.data(), &index, &flag, statuses.data());
  CHECK((flag == 1 && index == 1 && requests[1] != MPI_REQUEST_NULL));
  MPI_Waitany(4, requests.data(), &index, statuses.data());
  CHECK((index == 1 && statuses[0].MPI_TAG == 1 && requests[1] == MPI_REQUEST_NULL));
  MPI_Testany(4, requests.data(), &index, &flag, statuses.data());
  CHECK((flag == 0 && index == MPI_UNDEFINED));
  MPI_Testsome(4, requests.data(), &count, indices.data(), statuses.data());
  CHECK(count == 0);
  satisfy(2);
  satisfy(0);
  MPI_Request_get_status_some(4, requests.data(), &count, indices.data(), statuses.data());
  CHECK(count == 2);
  MPI_Waitsome(4, requests.data(), &count, indices.data(), statuses.data());
  CHECK((count == 2 && indices[1] == 2 && statuses[1].MPI_TAG == 2));
  MPI_Waitsome(4, requests.data(), &count, indices.data(), statuses.data());
  CHECK(count == MPI_UNDEFINED);
  MPI_Testany(4, requests.data(), &index, &flag, statuses.data());
  CHECK((flag == 1 && index == MPI_UNDEFINED));
}

TEST_CASE_METHOD(some_done, "MPI_Testall changes nothing until all are done") {
  MPI_Testall(4, requests.data(), &flag, statuses.data());
  CHECK((flag == 0 && requests[1] != MPI_REQUEST_NULL));
  MPI_Test(requests.data(), &flag, MPI_STATUS_IGNORE);
  CHECK(flag == 0);
  satisfy(0);
  satisfy(2);
  MPI_Testall(4, requests.data(), &flag, statuses.data());
  CHECK((flag == 1 && statuses[2].MPI_TAG == 2 && statuses[3].MPI_SOURCE == MPI_ANY_SOURCE));
  CHECK(std::ranges::count(requests, MPI_REQUEST_NULL) == 4);
}

MPI_TEST("a send goes on after its request, datatype and communicator are freed") {
  const std::vector<int> data = series(100'000, 0);
  MPI_Datatype evens = MPI_DATATYPE_NULL;
  MPI_Comm doomed = MPI_COMM_NULL;
  MPI_Request send = MPI_REQUEST_NULL;
  MPI_Request receive = MPI_REQUEST_NULL;
  MPI_Comm_dup(comm, &doomed);
  MPI_Type_vector(50'000, 1, 2, MPI_INT, &evens);
  MPI_Type_commit(&evens);
  MPI_Isend(data.data(), 1, evens, next, 0, doomed, &send);
  MPI_Request_free(&send);
  MPI_Type_free(&evens);
  MPI_Barrier(comm);
  std::vector<int> into = blank(50'000);
  MPI_Irecv(into.data(), 50'000, MPI_INT, previous, 0, doomed, &receive);
  MPI_Comm_free(&doomed);
  MPI_Wait(&receive, MPI_STATUS_IGNORE);
  MPI_Barrier(comm);
  CHECK(into.back() == 99'998);
}

} // namespace
} // namespace herald::test
