// Sessions. Each tag is a job of its own, with three ranks, since it is about a process's whole
// life.

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

#include <mpi-ext.h>

#include "tests/support/catch.hpp"

namespace herald::test {
namespace {

/// A session with a communicator over one of its process sets, as a library would have.
struct library {
  explicit library(const char* tag = "library", const char* set = "mpi://WORLD",
                   MPI_Info info = MPI_INFO_NULL) {
    MPI_Session_init(info, MPI_ERRORS_RETURN, &session);
    MPI_Group_from_session_pset(session, set, &group);
    MPI_Comm_create_from_group(group, tag, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Comm_rank(comm, &rank);
  }
  library(const library&) = delete;
  library& operator=(const library&) = delete;
  ~library() {
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
  }

  int head_count() const {
    int count = 1;
    MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, comm);
    return count;
  }

  MPI_Session session = MPI_SESSION_NULL;
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Comm comm = MPI_COMM_NULL;
  int rank = -1;
};

std::string take_hint(MPI_Info info, const char* key) {
  std::array<char, 64> text{};
  int found = 0;
  MPI_Info_get(info, key, text.size() - 1, text.data(), &found);
  MPI_Info_free(&info);
  return text.data();
}

TEST_CASE("ranks make different numbers of sessions, on several threads", "[.sessions_only]") {
  const int rank = library().rank;
  for (int extra = 0; extra < rank; ++extra) CHECK(library("own", "mpi://self").head_count() == 1);
  std::array<int, 3> counts{};
  {
    std::vector<std::jthread> threads;
    threads.reserve(counts.size());
    for (int& count : counts) {
      threads.emplace_back([&count, tag = std::to_string(threads.size())] {
        count = library(tag.c_str()).head_count();
      });
    }
  }
  CHECK(counts == std::array{3, 3, 3});
  int initialized = 1;
  MPI_Initialized(&initialized);
  CHECK(initialized == 0);
}

TEST_CASE("a session tells of its process sets and hints", "[.sessions_only]") {
  MPI_Info info = MPI_INFO_NULL;
  MPI_Info_create(&info);
  MPI_Info_set(info, "thread_level", "MPI_THREAD_FUNNELED");
  MPI_Info_set(info, "mpi_memory_alloc_kinds", "cuda,mpi:win_allocate_shared");
  const library own("library", "mpi://WORLD", info);
  MPI_Info_free(&info);
  MPI_Session_get_info(own.session, &info);
  CHECK(take_hint(info, "thread_level") == "MPI_THREAD_FUNNELED");
  MPI_Comm_get_info(own.comm, &info);
  CHECK(take_hint(info, "mpi_memory_alloc_kinds") == "mpi,system,mpi:win_allocate_shared");
  MPI_Session_get_pset_info(own.session, "mpi://WORLD", &info);
  CHECK(take_hint(info, "mpi_size") == "3");
  std::array<char, 8> name{};
  int count = 0, length = name.size();
  MPI_Session_get_num_psets(own.session, MPI_INFO_NULL, &count);
  MPI_Session_get_nth_pset(own.session, MPI_INFO_NULL, count - 1, &length, name.data());
  CHECK((std::string(name.data()) == "mpi://S" && length == sizeof "mpi://SELF"));
  CHECK(MPI_Session_get_nth_pset(own.session, MPI_INFO_NULL, count, &length, name.data()) ==
        MPI_ERR_ARG);
}

std::vector<int> heard;

void hear(MPI_Session* /*session*/, int* code, ...) {
  heard.push_back(*code);
}

TEST_CASE("a session's handler hears of its start, its calls and its groups", "[.sessions_only]") {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Session_create_errhandler(hear, &handler);
  MPI_Info info = MPI_INFO_NULL;
  MPI_Info_create(&info);
  MPI_Info_set(info, "thread_level", "many");
  MPI_Session refused = MPI_SESSION_NULL;
  MPI_Session_init(info, handler, &refused);
  MPI_Info_free(&info);
  const library own;
  MPI_Session_set_errhandler(own.session, handler);
  MPI_Errhandler_free(&handler);
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Group_from_session_pset(own.session, "mpi://MOON", &group);
  const int absent = 3;
  MPI_Group_incl(own.group, 1, &absent, &group);
  MPI_Session_call_errhandler(own.session, MPI_ERR_IO);
  CHECK(heard == std::vector<int>{MPI_ERR_INFO_VALUE, MPI_ERR_ARG, MPI_ERR_RANK, MPI_ERR_IO});

  MPI_Comm_set_errhandler(own.comm, MPI_ERRORS_RETURN);
  int verdict = 0;
  CHECK(MPI_Comm_compare(own.comm, MPI_COMM_WORLD, &verdict) == MPI_ERR_COMM);
  CHECK(MPIX_Progress_poll(nullptr) == MPI_SUCCESS);
}

TEST_CASE("buffered and freed sends outlast their session's memory", "[.sessions_only]") {
  constexpr int count = 300'000;
  std::vector<int> data(count, 7), room(count + MPI_BSEND_OVERHEAD);
  {
    const library own;
    MPI_Request request = MPI_REQUEST_NULL;
    if (own.rank == 0) {
      MPI_Session_attach_buffer_c(own.session, room.data(), std::ssize(room) * 4);
      MPI_Bsend(data.data(), count, MPI_INT, 1, 0, own.comm);
      MPI_Isend(data.data(), count, MPI_INT, 2, 0, own.comm, &request);
      MPI_Request_free(&request);
    } else {
      std::this_thread::sleep_for(std::chrono::milliseconds(50 * own.rank));
      MPI_Recv(room.data(), count, MPI_INT, 0, 0, own.comm, MPI_STATUS_IGNORE);
      CHECK(std::equal(data.begin(), data.end(), room.begin()));
    }
  }
  for (std::vector<int>* each : {&data, &room}) std::ranges::fill(*each, 0);
}

TEST_CASE("a session may begin before the world model and end after it", "[.sessions_around]") {
  const library outer;
  MPI_Init(nullptr, nullptr);
  CHECK(library("inner").head_count() == 3);
  MPI_Finalize();
  CHECK(outer.head_count() == 3);
  MPI_Comm_set_errhandler(outer.comm, MPI_ERRORS_RETURN);
  int verdict = 0;
  CHECK(MPI_Comm_compare(outer.comm, MPI_COMM_SELF, &verdict) == MPI_ERR_COMM);
}

TEST_CASE("one rank's session keeps every rank's runtime past MPI_Finalize", "[.sessions_uneven]") {
  int rank = 0;
  MPI_Init(nullptr, nullptr);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 1) CHECK(library("own", "mpi://SELF").head_count() == 1);
  MPI_Finalize();
  CHECK(library().head_count() == 3);
  if (rank == 2) CHECK(library("own", "mpi://SELF").head_count() == 1);
}

TEST_CASE("the first session may follow MPI_Finalize, and end in an exit handler",
          "[.sessions_after]") {
  static library* last = nullptr;
  std::atexit([] {
    if (last->head_count() != 3) std::abort();
    delete last;
  });
  MPI_Init(nullptr, nullptr);
  MPI_Finalize();
  last = new library;
  CHECK(last->head_count() == 3);
}

} // namespace
} // namespace herald::test
