#pragma once

#include <numeric>
#include <string>
#include <vector>

#include <mpi.h>

#include "tests/support/catch.hpp"

namespace herald::test {

inline MPI_Comm const world = MPI_COMM_WORLD;

/// This rank's place, and its neighbours in a ring. With one rank, both are itself.
extern int rank;
extern int size;
extern int next;
extern int previous;

/// `first`, `first + 1` and so on.
inline std::vector<int> series(int count, int first) {
  std::vector<int> numbers(static_cast<std::size_t>(count));
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

inline std::vector<int> blank(int count) {
  std::vector<int> numbers(static_cast<std::size_t>(count), -1);
  return numbers;
}

int count_in(const MPI_Status& status, MPI_Datatype type = MPI_INT);

/// Checks a code's class, and that its message has these words.
void expect_error(int code, int error_class, const std::string& words);

/// Keeps one test's messages from another's wildcards.
struct fresh_comm {
  fresh_comm() { MPI_Comm_dup(world, &comm); }
  fresh_comm(const fresh_comm&) = delete;
  fresh_comm& operator=(const fresh_comm&) = delete;
  ~fresh_comm() { MPI_Comm_free(&comm); }

  MPI_Comm comm = MPI_COMM_NULL;
};

} // namespace herald::test

#define MPI_TEST(...) TEST_CASE_METHOD(herald::test::fresh_comm, __VA_ARGS__)
