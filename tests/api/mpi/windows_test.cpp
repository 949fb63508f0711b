// Windows themselves, and their epochs.

#include "tests/api/mpi/windows.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <random>

namespace herald::test {
namespace {

struct group_of_one {
  explicit group_of_one(int member) {
    MPI_Group all = MPI_GROUP_NULL;
    MPI_Comm_group(world, &all);
    MPI_Group_incl(all, 1, &member, &group);
    MPI_Group_free(&all);
  }
  group_of_one(const group_of_one&) = delete;
  group_of_one& operator=(const group_of_one&) = delete;
  ~group_of_one() { MPI_Group_free(&group); }

  MPI_Group group = MPI_GROUP_NULL;
};

MPI_TEST("an access waits for the post, and the wait for the access", "[windows]") {
  const test_window target(EACH_WINDOW_KIND, 1);
  const group_of_one origin(previous);
  const group_of_one destination(next);
  for (int round = 1; round <= 4; ++round) {
    target.own[0] = -1;
    SUCCEEDS(MPI_Win_post(origin.group, 0, target.win));
    SUCCEEDS(MPI_Win_start(destination.group, 0, target.win));
    SUCCEEDS(MPI_Put(&round, 1, MPI_INT, next, target.at(next, 0), 1, MPI_INT, target.win));
    SUCCEEDS(MPI_Win_complete(target.win));
    for (int done = 0; round % 2 == 0 && done == 0;) MPI_Win_test(target.win, &done);
    if (round % 2 == 1) SUCCEEDS(MPI_Win_wait(target.win));
    CHECK(target.own[0] == round);
  }
}

// After its first few, a fence on one host counts requests and asks for no answers.
MPI_TEST("each of many fences completes all accesses before it, and none after it", "[windows]") {
  constexpr int most = 40'000;
  test_window<> window(EACH_WINDOW_KIND, most + 1);
  std::mt19937 common(3);
  int expected_sum = 0;
  SUCCEEDS(MPI_Win_fence(0, window.win));
  // Other transports never count, and an emulated adapter takes long over so many accesses.
  const int rounds = std::getenv("HERALD_TRANSPORTS") == nullptr ? 40 : 4;
  for (int round = 0; round < rounds; ++round) {
    // The writer of each part changes, so one that overtook the last would show.
    const int distance = round % size;
    const int target = (rank + distance) % size;
    const int pieces = std::array{0, 1, 1, 2, 700}[common() % 5];
    const int piece = pieces > 2 ? 3 : std::array{1, 100, 9000, most / 2}[common() % 4];
    const bool adds = common() % 2 == 0;
    const std::vector<int> data = series(pieces * piece + 1, round);
    for (int at = 0; at < pieces * piece; at += piece)
      MPI_Put(data.data() + at, piece, MPI_INT, target, window.at(target, at), piece, MPI_INT,
              window.win);
    if (adds)
      MPI_Accumulate(data.data(), 1, MPI_INT, next, window.at(next, most), 1, MPI_INT, MPI_SUM,
                     window.win);
    if (adds) expected_sum += round;
    SUCCEEDS(MPI_Win_fence(0, window.win));
    CAPTURE(round, pieces, piece);
    REQUIRE(std::equal(data.begin(), data.end() - 1, window.own.begin()));
    REQUIRE(window.own[most] == expected_sum);
    int seen = 0;
    MPI_Get(&seen, 1, MPI_INT, previous, window.at(previous, most), 1, MPI_INT, window.win);
    SUCCEEDS(MPI_Win_fence(0, window.win));
    REQUIRE(seen == expected_sum);
  }
}

MPI_TEST("a later fence still tells an origin of a put that its target refused", "[windows]") {
  test_window<> window(window_kind::dynamic, 4);
  const int value = 7;
  for (int round = 0; round < 20; ++round) {
    const bool errs = round % 6 == 5 && rank == 0 && size > 1;
    SUCCEEDS(MPI_Win_fence(0, window.win));
    SUCCEEDS(
        MPI_Put(&value, 1, MPI_INT, next, window.at(next, errs ? 4 : 0), 1, MPI_INT, window.win));
    REQUIRE(MPI_Win_fence(0, window.win) == (errs ? MPI_ERR_RMA_RANGE : MPI_SUCCESS));
  }
}

MPI_TEST("an exclusive lock keeps out all others, and lock_all too", "[windows]") {
  const test_window target(EACH_WINDOW_KIND, 2);
  constexpr int rounds = 8;
  for (int round = 0; round < rounds; ++round) {
    std::array<int, 2> seen{};
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, target.win);
    MPI_Get(seen.data(), 2, MPI_INT, 0, target.at(0, 0), 2, MPI_INT, target.win);
    for (int index = 0; int& value : seen) { // One at a time, so a reader could see them differ.
      MPI_Win_flush(0, target.win);
      MPI_Put(&++value, 1, MPI_INT, 0, target.at(0, index++), 1, MPI_INT, target.win);
    }
    SUCCEEDS(MPI_Win_unlock(0, target.win));
    MPI_Win_lock_all(0, target.win);
    MPI_Get(seen.data(), 2, MPI_INT, 0, target.at(0, 0), 2, MPI_INT, target.win);
    SUCCEEDS(MPI_Win_unlock_all(target.win));
    CHECK(seen[0] == seen[1]);
  }
  MPI_Barrier(comm);
  CHECK(target.own[1] == (rank == 0 ? rounds * size : 0));
}

MPI_TEST("sharers who hold one lock do not queue behind a writer for another", "[windows]") {
  if (size < 4) return;
  const test_window target(window_kind::created, 1);
  for (int round = 0; round < 10; ++round) {
    if (rank < 2) MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, target.win);
    MPI_Barrier(comm);
    if (rank == 2 || rank == 3) {
      MPI_Send(nullptr, 0, MPI_INT, rank - 2, 0, comm);
      MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank - 2, 0, target.win);
      SUCCEEDS(MPI_Win_unlock(rank - 2, target.win));
    } else if (rank < 2) {
      MPI_Recv(nullptr, 0, MPI_INT, rank + 2, 0, comm, MPI_STATUS_IGNORE);
      for (int look = 0; look < 1000; ++look) MPI_Win_sync(target.win); // The writer queues.
      MPI_Win_lock(MPI_LOCK_SHARED, 1 - rank, 0, target.win);
      for (const int locked : {0, 1}) SUCCEEDS(MPI_Win_unlock(locked, target.win));
    }
    MPI_Barrier(comm);
  }
}

MPI_TEST("a rank that polls its own memory serves the others meanwhile", "[windows]") {
  const test_window target(EACH_WINDOW_KIND, 1);
  const int one = 1;
  MPI_Win_lock_all(MPI_MODE_NOCHECK, target.win);
  for (int token = rank == 0 ? 1 : 0; token == 0; MPI_Win_flush_local(rank, target.win))
    MPI_Fetch_and_op(nullptr, &token, MPI_INT, rank, target.at(rank, 0), MPI_NO_OP, target.win);
  SUCCEEDS(
      MPI_Accumulate(&one, 1, MPI_INT, next, target.at(next, 0), 1, MPI_INT, MPI_SUM, target.win));
  SUCCEEDS(MPI_Win_unlock_all(target.win));
  MPI_Barrier(comm);
  CHECK(target.own[0] == 1);
}

MPI_TEST("calls out of their epochs are refused", "[windows]") {
  test_window target(window_kind::created, 1);
  MPI_Win& win = target.win;
  const group_of_one self(rank);
  const auto refused = [](int code, const char* words) {
    expect_error(code, MPI_ERR_RMA_SYNC, words);
  };
  const auto put = [&](int to) { return MPI_Put(&size, 1, MPI_INT, to, 0, 1, MPI_INT, win); };
  refused(put(rank), "no fence, start or lock");
  refused(MPI_Win_unlock(rank, win), "not locked");
  refused(MPI_Win_flush_all(win), "no rank");
  refused(MPI_Win_unlock_all(win), "not locked");
  refused(MPI_Win_complete(win), "not been started");
  refused(MPI_Win_wait(win), "not been posted");
  expect_error(MPI_Win_lock(0, rank, 0, win), MPI_ERR_LOCKTYPE, "lock_type");
  expect_error(MPI_Win_fence(MPI_MODE_NOCHECK, win), MPI_ERR_ASSERT, "assert");

  SUCCEEDS(MPI_Win_fence(0, win));
  SUCCEEDS(MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, win));
  refused(MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, win), "locked already");
  if (size > 1) refused(put(next), "no fence, start or lock");
  refused(MPI_Win_lock_all(0, win), "still locked");
  refused(MPI_Win_free(&win), "still locked");
  SUCCEEDS(MPI_Win_unlock(rank, win));

  SUCCEEDS(MPI_Win_post(self.group, 0, win));
  SUCCEEDS(MPI_Win_start(self.group, 0, win));
  refused(MPI_Win_post(self.group, 0, win), "posted already");
  refused(MPI_Win_lock(MPI_LOCK_SHARED, next, 0, win), "not yet completed");
  SUCCEEDS(MPI_Win_complete(win));
  refused(MPI_Win_fence(0, win), "not yet waited for");
  SUCCEEDS(MPI_Win_wait(win));
}

MPI_TEST("MPI_PROC_NULL asks for the first part, even if that is out of reach", "[windows]") {
  char* own = nullptr;
  MPI_Win win = MPI_WIN_NULL;
  SUCCEEDS(MPI_Win_allocate(10 + rank, 1, MPI_INFO_NULL, comm, &own, &win));
  MPI_Aint first_bytes = -1, bytes = -2;
  char *first = nullptr, *part = nullptr;
  int unit = 0;
  MPI_Win_shared_query(win, 0, &first_bytes, &unit, &first);
  MPI_Win_shared_query(win, MPI_PROC_NULL, &bytes, &unit, &part);
  CHECK((bytes == first_bytes && part == first));
  MPI_Win_free(&win);
}

MPI_TEST("a shared window's parts follow each other, unless they are wanted apart", "[windows]") {
  const bool apart = GENERATE(false, true);
  MPI_Info info = MPI_INFO_NULL;
  MPI_Info_create(&info);
  MPI_Info_set(info, "alloc_shared_noncontig", apart ? "true" : "false");
  char* own = nullptr;
  MPI_Win win = MPI_WIN_NULL;
  SUCCEEDS(MPI_Win_allocate_shared(rank, rank + 1, info, comm, &own, &win));
  MPI_Info_free(&info);
  CHECK((own == nullptr) == (apart && rank == 0));
  std::fill_n(own, rank, static_cast<char>(rank));
  MPI_Win_fence(0, win);

  char* first = nullptr;
  MPI_Aint bytes = -1;
  int unit = 0;
  MPI_Win_shared_query(win, MPI_PROC_NULL, &bytes, &unit, &first);
  CHECK(bytes == (size > 1 ? 1 : 0));
  for (int owner = 1; owner < size; ++owner) {
    char* part = nullptr;
    MPI_Win_shared_query(win, owner, &bytes, &unit, &part);
    CHECK((bytes == owner && unit == owner + 1 && part[owner - 1] == owner));
    CHECK(part - first == (apart ? (owner - 1) * ::getpagesize() : owner * (owner - 1) / 2));
  }
  MPI_Win_free(&win);
}

MPI_TEST("memory that one rank cannot have is an error on all", "[windows]") {
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  const MPI_Aint bytes =
      rank == size - 1 ? GENERATE(MPI_Aint{1} << 45, PTRDIFF_MAX) : GENERATE(8, 9);
  void* base = nullptr;
  MPI_Win win = MPI_WIN_NULL;
  expect_error(MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, comm, &base, &win), MPI_ERR_NO_MEM,
               "rank " + std::to_string(size - 1));
  expect_error(MPI_Win_allocate_shared(bytes, 1, MPI_INFO_NULL, comm, &base, &win), MPI_ERR_NO_MEM,
               "not enough memory");
  expect_error(MPI_Win_create(base, -1, 1, MPI_INFO_NULL, comm, &win), MPI_ERR_SIZE, "size is -1");
  CHECK(win == MPI_WIN_NULL);
}

MPI_TEST("only a dynamic window takes attachments, and they may not overlap", "[windows]") {
  const test_window dynamic(window_kind::dynamic, 4);
  const test_window fixed(window_kind::created, 4);
  int other = 0;
  expect_error(MPI_Win_attach(fixed.win, &other, 4), MPI_ERR_RMA_FLAVOR, "create_dynamic");
  expect_error(MPI_Win_attach(dynamic.win, &dynamic.own[3], 8), MPI_ERR_RMA_ATTACH, "overlap");
  expect_error(MPI_Win_detach(dynamic.win, &dynamic.own[1]), MPI_ERR_RMA_ATTACH, "base");
  SUCCEEDS(MPI_Win_detach(dynamic.win, dynamic.own.data()));
  MPI_Win_fence(0, dynamic.win);
  const int code = MPI_Put(&size, 1, MPI_INT, next, dynamic.at(next, 0), 1, MPI_INT, dynamic.win);
  const int later = MPI_Win_fence(0, dynamic.win);
  expect_error(code != MPI_SUCCESS ? code : later, MPI_ERR_RMA_RANGE, "outside");
  CHECK(dynamic.own[0] == 0);
}

int count_deletion(MPI_Win /*win*/, int /*keyval*/, void* value, void* /*state*/) {
  ++*static_cast<int*>(value);
  return MPI_SUCCESS;
}

MPI_TEST("a window has attributes, a name, hints and a group", "[windows]") {
  MPI_Info info = MPI_INFO_NULL;
  MPI_Info_create(&info);
  MPI_Info_set(info, "mpi_minimum_memory_alignment", "65536");
  MPI_Info_set(info, "same_size", "true");
  void* base = nullptr;
  MPI_Win win = MPI_WIN_NULL;
  MPI_Win_allocate_c(24, 8, info, comm, &base, &win);
  MPI_Info_free(&info);
  CHECK(reinterpret_cast<std::uintptr_t>(base) % 65536 == 0);

  int flag = 0;
  const auto attribute = [&](int keyval) {
    void* value = nullptr;
    MPI_Win_get_attr(win, keyval, &value, &flag);
    return value;
  };
  CHECK(attribute(MPI_WIN_BASE) == base);
  CHECK(*static_cast<MPI_Aint*>(attribute(MPI_WIN_SIZE)) == 24);
  CHECK(*static_cast<int*>(attribute(MPI_WIN_DISP_UNIT)) == 8);
  CHECK(*static_cast<int*>(attribute(MPI_WIN_CREATE_FLAVOR)) == MPI_WIN_FLAVOR_ALLOCATE);
  CHECK(*static_cast<int*>(attribute(MPI_WIN_MODEL)) == MPI_WIN_UNIFIED);
  int keyval = MPI_KEYVAL_INVALID;
  int deletions = 0;
  MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, count_deletion, &keyval, nullptr);
  MPI_Win_set_attr(win, keyval, &deletions);
  CHECK(attribute(keyval) == &deletions);
  MPI_Win_delete_attr(win, keyval);
  CHECK((attribute(keyval) == nullptr && flag == 0));
  MPI_Win_set_attr(win, keyval, &deletions);
  MPI_Win_free_keyval(&keyval);

  std::array<char, MPI_MAX_OBJECT_NAME> text{};
  int length = static_cast<int>(text.size());
  MPI_Win_get_info(win, &info);
  MPI_Info_get_string(info, "same_size", &length, text.data(), &flag);
  MPI_Info_free(&info);
  CHECK(text.data() == std::string("true"));
  MPI_Win_set_name(win, "halo ");
  MPI_Win_get_name(win, text.data(), &length);
  CHECK(text.data() == std::string("halo"));
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Win_get_group(win, &group);
  MPI_Group_rank(group, &length);
  MPI_Group_free(&group);
  CHECK(length == rank);

  MPI_Win_free(&win);
  CHECK(deletions == 2);
  MPI_Win_get_name(win, text.data(), &length);
  CHECK(text.data() == std::string("MPI_WIN_NULL"));
}

MPI_TEST("a block from MPI_Alloc_mem takes memory only where it is touched", "[windows]") {
  constexpr std::size_t bytes = 32 << 20;
  char* block = nullptr;
  SUCCEEDS(MPI_Alloc_mem(bytes, MPI_INFO_NULL, &block));
  block[bytes / 2] = 1;
  std::vector<unsigned char> is_there(bytes / static_cast<std::size_t>(::getpagesize()));
  REQUIRE(::mincore(block, bytes, is_there.data()) == 0);
  CHECK(is_there[is_there.size() / 2] == 1);
  CHECK(std::cmp_less(std::ranges::count(is_there, 1), is_there.size() / 8));
  SUCCEEDS(MPI_Free_mem(block));
}

MPI_TEST("large messages go from and to MPI_Alloc_mem's memory", "[windows]") {
  constexpr int count = 100'000;
  for (int round = 0; round < 3; ++round) { // A block that is freed must not be read again.
    int* block = nullptr;
    SUCCEEDS(MPI_Alloc_mem(MPI_Aint{sizeof(int)} * 2 * count, MPI_INFO_NULL, &block));
    std::iota(block, block + count, rank + round);
    MPI_Sendrecv(block + 1, count - 1, MPI_INT, next, 0, block + count, count, MPI_INT, previous, 0,
                 comm, MPI_STATUS_IGNORE);
    CHECK(std::ranges::equal(std::span(block + count, count - 1),
                             series(count - 1, previous + round + 1)));
    SUCCEEDS(MPI_Free_mem(block));
  }
}

} // namespace
} // namespace herald::test
