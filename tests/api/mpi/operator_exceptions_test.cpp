// A user's operator that throws, perhaps in a call that has nothing to do with its collective.

#include <stdexcept>
#include <utility>

#include "tests/api/mpi/world.hpp"

namespace herald::test {
namespace {

constexpr int thrower = 1; // It adds something up in an allreduce of any size.
bool throws_next = false;

/// Tells its own rank just before it throws.
void add_or_throw(void* in, void* inout, int* /*count*/, MPI_Datatype* /*type*/) {
  if (std::exchange(throws_next, false)) {
    MPI_Request word = MPI_REQUEST_NULL;
    MPI_Isend(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_SELF, &word);
    MPI_Request_free(&word);
    throw std::runtime_error("no sum today");
  }
  *static_cast<int*>(inout) += *static_cast<int*>(in);
}

int hear_from_operator() {
  return MPI_Recv(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
}

struct with_throwing_operator : fresh_comm {
  with_throwing_operator() {
    MPI_Op_create(add_or_throw, 1, &op);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    throws_next = rank == thrower;
  }
  ~with_throwing_operator() { MPI_Op_free(&op); }

  /// No rank may take what the operator has left undone for the sum.
  void check(int code) const {
    if (rank == thrower) return expect_error(code, MPI_ERR_OTHER, "no sum today");
    if (code != MPI_SUCCESS) return expect_error(code, MPI_ERR_OTHER, "whose operator threw");
    CHECK(sum == size);
  }

  MPI_Op op = MPI_OP_NULL;
  const int one = 1;
  int sum = 0;
};

TEST_CASE_METHOD(with_throwing_operator,
                 "an operator's exception fails its collective, and not the call that ran it") {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(&one, &sum, 1, MPI_INT, op, comm, &request);
  if (rank == thrower) CHECK(hear_from_operator() == MPI_SUCCESS);
  check(MPI_Wait(&request, MPI_STATUS_IGNORE));
}

TEST_CASE_METHOD(
    with_throwing_operator,
    "a blocking collective whose operator throws ends on all ranks, and can be redone") {
  check(MPI_Allreduce(&one, &sum, 1, MPI_INT, op, comm));
  if (rank == thrower) hear_from_operator();
  CHECK(MPI_Allreduce(&one, &sum, 1, MPI_INT, op, comm) == MPI_SUCCESS);
  CHECK(sum == size);
}

} // namespace
} // namespace herald::test
