#include "tests/api/mpi/world.hpp"

#include <array>

#include "tests/support/job_main.hpp"

namespace herald::test {

int rank = 0;
int size = 0;
int next = 0;
int previous = 0;

void join_job() {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided);
  MPI_Comm_rank(world, &rank);
  MPI_Comm_size(world, &size);
  next = (rank + 1) % size;
  previous = (rank + size - 1) % size;
}

void leave_job() {
  MPI_Finalize();
}

void expect_error(int code, int error_class, const std::string& words) {
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int number = 0;
  MPI_Error_string(code, text.data(), &number);
  CHECK_THAT(text.data(), Catch::Contains(words));
  MPI_Error_class(code, &number);
  CHECK(number == error_class);
}

int count_in(const MPI_Status& status, MPI_Datatype type) {
  int count = 0;
  MPI_Get_count(&status, type, &count);
  return count;
}

} // namespace herald::test
