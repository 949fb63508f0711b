#include <atomic>
#include <random>
#include <thread>
#include <utility>

#include "tests/api/mpi/world.hpp"

namespace herald::test {
namespace {

MPI_TEST("a burst of small messages fills its receives as the messages would one by one") {
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  constexpr std::size_t count = 200;
  constexpr int widest = 40;
  std::mt19937 random(GENERATE(1U, 2U, 3U));
  const auto rarely = [&] { return random() % 24 == 0; };
  std::vector<int> lengths(count), rooms(count), tags = series(count, 0);
  std::vector<std::string> in(count, std::string(widest, '-'));
  std::vector<MPI_Request> requests(2 * count);
  for (std::size_t i = 0; i < count; ++i) {
    lengths[i] = static_cast<int>(random() % (rarely() ? widest : 33));
    rooms[i] = rarely() ? lengths[i] / 2 : widest;
    MPI_Irecv(in[i].data(), rooms[i], MPI_CHAR, rarely() ? MPI_ANY_SOURCE : previous, tags[i], comm,
              &requests[i]);
    if (i != 0 && rarely()) std::swap(tags[i - 1], tags[i]); // These are sent out of order.
  }
  std::string out(count + widest, ' ');
  for (char& each : out) each = static_cast<char>('a' + random() % 26);
  MPI_Barrier(comm);
  for (const int tag : tags) {
    const auto i = static_cast<std::size_t>(tag);
    (rarely() ? MPI_Issend : MPI_Isend)(&out[i], lengths[i], MPI_CHAR, next, tag, comm,
                                        &requests[count + i]);
  }
  std::vector<MPI_Status> statuses(requests.size());
  CHECK(MPI_Waitall(2 * count, requests.data(), statuses.data()) == MPI_ERR_IN_STATUS);
  for (std::size_t i = 0; i < count; ++i) {
    CAPTURE(i);
    const auto kept = static_cast<std::size_t>(std::min(lengths[i], rooms[i]));
    REQUIRE(in[i] == out.substr(i, kept) + std::string(widest - kept, '-'));
    REQUIRE(statuses[i].MPI_ERROR == (rooms[i] < lengths[i] ? MPI_ERR_TRUNCATE : MPI_SUCCESS));
    REQUIRE((statuses[i].MPI_SOURCE == previous && std::cmp_equal(statuses[i].MPI_TAG, i)));
    REQUIRE(std::cmp_equal(count_in(statuses[i], MPI_CHAR), kept));
  }
}

MPI_TEST("every send mode delivers, blocking, nonblocking and persistent") {
  const int count = GENERATE(0, 3, 5000, 100'000);
  const std::vector<int> data = series(count, rank);
  const auto check = [&](auto send) {
    std::vector<int> into = blank(count + 1);
    MPI_Request receive = MPI_REQUEST_NULL;
    MPI_Status status;
    MPI_Irecv(into.data(), count + 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &receive);
    MPI_Barrier(comm);
    send();
    MPI_Wait(&receive, &status);
    REQUIRE(status.MPI_SOURCE == previous);
    REQUIRE(status.MPI_TAG == INT_MAX);
    REQUIRE(count_in(status) == count);
    into.pop_back();
    REQUIRE((into == series(count, previous)));
  };
  MPI_Comm_attach_buffer(comm, MPI_BUFFER_AUTOMATIC, 0);
  MPI_Request request = MPI_REQUEST_NULL;
  for (const auto send : {MPI_Send, MPI_Ssend, MPI_Rsend, MPI_Bsend}) {
    check([&] { send(data.data(), count, MPI_INT, next, INT_MAX, comm); });
  }
  for (const auto send : {MPI_Isend_c, MPI_Issend_c, MPI_Irsend_c, MPI_Ibsend_c}) {
    check([&] {
      send(data.data(), count, MPI_INT, next, INT_MAX, comm, &request);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
    });
  }
  for (const auto init : {MPI_Send_init, MPI_Ssend_init, MPI_Rsend_init, MPI_Bsend_init}) {
    init(data.data(), count, MPI_INT, next, INT_MAX, comm, &request);
    for (int use = 0; use < 2; ++use) {
      check([&] {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
      });
    }
    MPI_Request_free(&request);
  }
}

MPI_TEST("an attached buffer is reused, and detaching it waits for its messages") {
  constexpr int count = 30'000;
  std::vector<char> space(2 * (count * sizeof(int) + MPI_BSEND_OVERHEAD));
  MPI_Buffer_attach(space.data(), static_cast<int>(space.size()));
  for (int round = 0; round < 10; round += 2) {
    for (const int tag : {0, 1})
      MPI_Bsend(series(count, round + tag).data(), count, MPI_INT, next, tag, comm);
    for (const int tag : {1, 0}) {
      std::vector<int> into = blank(count);
      MPI_Recv(into.data(), count, MPI_INT, previous, tag, comm, MPI_STATUS_IGNORE);
      REQUIRE((into == series(count, round + tag)));
    }
    MPI_Buffer_flush();
  }
  void* address = nullptr;
  int bytes = 0;
  MPI_Buffer_detach(&address, &bytes);
  CHECK(address == space.data());
  CHECK(bytes == std::ssize(space));
}

MPI_TEST("the sendrecv calls shift data round a ring") {
  const int count = GENERATE(1, 100'000);
  std::vector<int> into = blank(count);
  MPI_Status status;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Sendrecv(series(count, rank).data(), count, MPI_INT, next, 1, into.data(), count, MPI_INT,
               previous, 1, comm, &status);
  CHECK((into == series(count, previous)));
  MPI_Sendrecv_replace(into.data(), count, MPI_INT, previous, 2, next, 2, comm, &status);
  CHECK((into == series(count, rank)));
  MPI_Isendrecv_replace(into.data(), count, MPI_INT, next, 3, previous, 3, comm, &request);
  MPI_Wait(&request, &status);
  CHECK((into == series(count, previous)));
  std::vector<int> back = blank(count);
  MPI_Isendrecv(into.data(), count, MPI_INT, previous, 4, back.data(), count, MPI_INT, next, 4,
                comm, &request);
  MPI_Wait(&request, &status);
  CHECK((back == series(count, rank)));
  CHECK(status.MPI_SOURCE == next);
}

MPI_TEST("a probe leaves its message, and a matched probe takes it") {
  const int count = GENERATE(2, 100'000);
  const std::vector<int> data = series(count, rank);
  std::array<MPI_Request, 2> sends{};
  for (MPI_Request& each : sends) MPI_Isend(data.data(), count, MPI_INT, next, 7, comm, &each);
  MPI_Status status;
  MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &status);
  CHECK(count_in(status) == count);
  MPI_Message first = MPI_MESSAGE_NULL;
  MPI_Message second = MPI_MESSAGE_NULL;
  MPI_Mprobe(previous, 7, comm, &first, &status);
  int found = 0;
  while (found == 0) MPI_Improbe(previous, 7, comm, &found, &second, &status);
  MPI_Iprobe(previous, 7, comm, &found, &status);
  CHECK(found == 0);
  for (MPI_Message* each : {&second, &first}) {
    std::vector<int> into = blank(count);
    MPI_Mrecv(into.data(), count, MPI_INT, each, &status);
    CHECK((into == series(count, previous)));
    CHECK(*each == MPI_MESSAGE_NULL);
  }
  MPI_Waitall(2, sends.data(), MPI_STATUSES_IGNORE);
}

MPI_TEST("MPI_PROC_NULL takes and gives nothing, at once") {
  int value = 5;
  std::array<MPI_Status, 3> statuses{};
  MPI_Message message = MPI_MESSAGE_NULL;
  MPI_Ssend(&value, 1, MPI_INT, MPI_PROC_NULL, 0, comm);
  MPI_Recv(&value, 1, MPI_INT, MPI_PROC_NULL, 0, comm, statuses.data());
  MPI_Mprobe(MPI_PROC_NULL, 0, comm, &message, &statuses[1]);
  CHECK(message == MPI_MESSAGE_NO_PROC);
  MPI_Mrecv(&value, 1, MPI_INT, &message, &statuses[2]);
  CHECK(value == 5);
  for (const MPI_Status& each : statuses) {
    CHECK(each.MPI_SOURCE == MPI_PROC_NULL);
    CHECK(each.MPI_TAG == MPI_ANY_TAG);
    CHECK(count_in(each) == 0);
  }
}

MPI_TEST("many small sends complete before any receive is posted") {
  constexpr int messages = 20'000;
  for (int i = 0; i < messages; ++i) MPI_Send(&i, 1, MPI_INT, next, i, comm);
  int wrong = 0;
  for (int i = messages - 1, value = 0; i >= 0; --i) {
    MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, i, comm, MPI_STATUS_IGNORE);
    wrong += value != i ? 1 : 0;
  }
  CHECK(wrong == 0);
}

MPI_TEST("threads send, receive, reduce and make communicators at once") {
  std::array<fresh_comm, 4> lanes;
  std::atomic<int> correct = 0;
  std::vector<std::jthread> threads;
  threads.reserve(lanes.size());
  for (const fresh_comm& lane : lanes) {
    threads.emplace_back([&correct, parent = lane.comm] {
      MPI_Comm own = MPI_COMM_NULL;
      MPI_Comm_dup(parent, &own);
      for (int round = 0; round < 100; ++round) {
        const int count = round % 10 == 0 ? 30'000 : 3;
        std::vector<int> data = series(count, rank);
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Isendrecv_replace(data.data(), count, MPI_INT, next, 0, previous, 0, own, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        int agree = data == series(count, previous) ? 1 : 0;
        MPI_Allreduce(MPI_IN_PLACE, &agree, 1, MPI_INT, MPI_SUM, own);
        correct += agree == size ? 1 : 0;
      }
      MPI_Comm_free(&own);
    });
  }
  threads.clear();
  CHECK(correct == 400);
}

} // namespace
} // namespace herald::test
