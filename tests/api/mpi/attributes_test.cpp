#include "tests/api/mpi/communicators.hpp"

namespace herald::test::communicators {
namespace {

/// A key whose values point into an array of numbers. A copy points to the next.
struct recording_key {
  recording_key() {
    const auto copy = [](MPI_Comm, int, void* self, void* value, void* result, int* flag) -> int {
      *static_cast<int**>(result) = static_cast<int*>(value) + 1;
      *flag = 1;
      return *static_cast<int*>(value) == static_cast<recording_key*>(self)->refused ? MPI_ERR_IO
                                                                                     : MPI_SUCCESS;
    };
    const auto drop = [](MPI_Comm, int, void* value, void*) -> int {
      deleted.push_back(*static_cast<int*>(value));
      return MPI_SUCCESS;
    };
    MPI_Comm_create_keyval(copy, drop, &number, this);
  }

  static inline ranks deleted;
  int number = MPI_KEYVAL_INVALID;
  int refused = -1;
};

TEST_CASE_METHOD(lenient_comm, "attributes are copied by their keys, and deleted newest first") {
  ranks values = series(30, 0);
  recording_key older, newer;
  MPI_Comm_set_attr(comm, older.number, &values[5]);
  MPI_Comm_set_attr(comm, older.number, &values[10]);
  MPI_Attr_put(comm, newer.number, &values[20]);
  CHECK(std::exchange(recording_key::deleted, {}) == ranks{5});

  owned_comm copy;
  MPI_Comm_dup(comm, copy.out());
  MPI_Comm_free(copy.out());
  CHECK(std::exchange(recording_key::deleted, {}) == ranks{21, 11});

  newer.refused = 20;
  CHECK(MPI_Comm_dup(comm, copy.out()) == MPI_ERR_IO);
  CHECK(copy.is_null());
  CHECK(std::exchange(recording_key::deleted, {}) == ranks{11});
  CHECK(MPI_Comm_set_attr(comm, MPI_TAG_UB, nullptr) == MPI_ERR_KEYVAL);

  // A freed key lasts as long as its attributes, and until then it may be freed again.
  for (const int key : {older.number, newer.number}) {
    for (int alias : {key, key}) CHECK(MPI_Comm_free_keyval(&alias) == MPI_SUCCESS);
    CHECK(MPI_Comm_delete_attr(comm, key) == MPI_SUCCESS);
    CHECK(MPI_Comm_delete_attr(comm, key) == MPI_ERR_KEYVAL);
  }
  CHECK(std::exchange(recording_key::deleted, {}) == ranks{10, 20});
}

MPI_TEST("a communicator whose attribute refuses to go stays, and its own handler hears why") {
  owned_comm copy = split(comm, 0);
  MPI_Comm_set_errhandler(copy, MPI_ERRORS_RETURN);
  const auto drop = [](MPI_Comm, int, void* code, void*) { return *static_cast<int*>(code); };
  int key = 0, code = MPI_ERR_IO;
  MPI_Comm_create_keyval(MPI_COMM_DUP_FN, drop, &key, nullptr);
  MPI_Comm_set_attr(copy, key, &code);
  MPI_Comm_free_keyval(&key);
  CHECK(MPI_Comm_free(copy.out()) == MPI_ERR_IO);
  code = MPI_SUCCESS;
  CHECK(MPI_Comm_free(copy.out()) == MPI_SUCCESS);
}

TEST_CASE("MPI_Finalize deletes the attributes of MPI_COMM_SELF first, while MPI still works") {
  // It comes after the last test, so a fault can only show in the exit status.
  static std::array<int, 3> turns{2, 1, 0};
  static int deleted = 0;
  const auto drop = [](MPI_Comm, int, void* turn, void*) -> int {
    return *static_cast<int*>(turn) == deleted++ ? MPI_Barrier(world) : MPI_ERR_OTHER;
  };
  for (int* turn = turns.data(); MPI_Comm owner : {world, MPI_COMM_SELF, MPI_COMM_SELF}) {
    int key = 0;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, drop, &key, nullptr);
    MPI_Comm_set_attr(owner, key, turn++);
  }
  std::atexit([] { deleted == 3 ? void() : std::abort(); });
}

} // namespace
} // namespace herald::test::communicators
