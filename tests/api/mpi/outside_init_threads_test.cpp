// Handles below MPI_THREAD_MULTIPLE. Each tag is a job of its own.

#include <array>
#include <atomic>
#include <thread>
#include <vector>

#include <mpi.h>

#include "tests/support/catch.hpp"

namespace herald::test {
namespace {

MPI_Comm doomed_comm = MPI_COMM_NULL;
MPI_Datatype doomed_type = MPI_DATATYPE_NULL;

/// Adds the even ones of three ints, and frees what its collective was called with.
void add_and_free(void* in, void* inout, int* /*count*/, MPI_Datatype* /*type*/) {
  for (const int place : {0, 2}) static_cast<int*>(inout)[place] += static_cast<int*>(in)[place];
  if (doomed_type == MPI_DATATYPE_NULL) return;
  MPI_Type_free(&doomed_type);
  MPI_Comm_free(&doomed_comm);
  MPI_Datatype successor = MPI_DATATYPE_NULL;
  MPI_Type_vector(2, 1, 1000, MPI_INT, &successor);
}

TEST_CASE("a callback may free the handles of the call that runs it", "[.sessions_none]") {
  MPI_Init(nullptr, nullptr);
  MPI_Comm_dup(MPI_COMM_WORLD, &doomed_comm);
  MPI_Type_vector(2, 1, 2, MPI_INT, &doomed_type);
  MPI_Type_commit(&doomed_type);
  MPI_Op op = MPI_OP_NULL;
  MPI_Op_create(add_and_free, 1, &op);
  std::array data{1, -1, 2};
  MPI_Allreduce(MPI_IN_PLACE, data.data(), 1, doomed_type, op, doomed_comm);
  CHECK(data == std::array{3, -1, 6});
  MPI_Finalize();
}

/// Returns how many of the messages that it sends itself arrive right.
int talk_to_oneself(MPI_Comm comm, MPI_Datatype type, int rounds) {
  int right = 0;
  for (int round = 0; round < rounds; ++round) {
    int got = -1;
    MPI_Request send = MPI_REQUEST_NULL;
    MPI_Isend(&round, 1, type, 0, 0, comm, &send);
    MPI_Recv(&got, 1, type, 0, 0, comm, MPI_STATUS_IGNORE);
    MPI_Wait(&send, MPI_STATUS_IGNORE);
    right += got == round ? 1 : 0;
  }
  return right;
}

TEST_CASE("threads start sessions while the main one works at MPI_THREAD_FUNNELED",
          "[.sessions_beside]") {
  constexpr int rounds = 2000;
  int level = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &level);
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_dup(MPI_INT, &type);
  std::atomic<int> right = 0, ended = 0;
  const auto library = [&](const char* tag) {
    MPI_Session session = MPI_SESSION_NULL;
    MPI_Group group = MPI_GROUP_NULL;
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://SELF", &group);
    MPI_Comm_create_from_group(group, tag, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    right += talk_to_oneself(comm, type, rounds);
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
    ++ended;
  };
  {
    const std::array threads{std::jthread(library, "one"), std::jthread(library, "two")};
    while (ended != 2) REQUIRE(talk_to_oneself(MPI_COMM_SELF, type, 10) == 10);
  }
  CHECK(right == 2 * rounds);
  MPI_Type_free(&type);
  MPI_Finalize();
}

} // namespace
} // namespace herald::test
