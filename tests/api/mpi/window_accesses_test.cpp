#include <thread>

#include "tests/api/mpi/windows.hpp"

namespace herald::test {
namespace {

MPI_Datatype every_nth_int(int count, int stride) {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_vector(count, 1, stride, MPI_INT, &type);
  MPI_Type_commit(&type);
  return type;
}

MPI_TEST("derived types work on both sides, and may be freed at once", "[windows]") {
  const int count = GENERATE(3, 20'000);
  const test_window target(EACH_WINDOW_KIND, 3 * count);
  const std::vector<int> data = series(2 * count, rank);
  std::vector<int> old = blank(2 * count);
  std::vector<int> sums = blank(count);
  MPI_Datatype pairs = every_nth_int(count, 2);
  MPI_Datatype downwards = every_nth_int(count, -3);
  const MPI_Aint top = target.at(next, 3 * count - 1);

  SUCCEEDS(MPI_Win_fence(MPI_MODE_NOPRECEDE, target.win));
  SUCCEEDS(MPI_Put(data.data(), 1, pairs, next, top, 1, downwards, target.win));
  SUCCEEDS(MPI_Win_fence(0, target.win));
  SUCCEEDS(MPI_Get_accumulate(data.data(), count, MPI_INT, old.data(), 1, pairs, next, top, 1,
                              downwards, MPI_SUM, target.win));
  SUCCEEDS(MPI_Win_fence(0, target.win));
  SUCCEEDS(MPI_Get_c(sums.data(), count, MPI_INT, next, top, 1, downwards, target.win));
  MPI_Type_free(&pairs);
  MPI_Type_free(&downwards);
  SUCCEEDS(MPI_Win_fence(MPI_MODE_NOSUCCEED, target.win));

  bool right = std::ranges::count(target.own, 0) == 2 * count + (previous == 0 ? 1 : 0);
  for (std::size_t i = 0; i < sums.size(); ++i) {
    right &= old[2 * i] == data[2 * i] && old[2 * i + 1] == -1 &&
             sums[i] == data[2 * i] + data[i] &&
             target.own[target.own.size() - 1 - 3 * i] == 2 * previous + 3 * static_cast<int>(i);
  }
  CHECK(right);
}

MPI_TEST("a target's layout may be longer than any buffer of the server's", "[windows]") {
  constexpr int count = 9000;
  const test_window target(window_kind::created, count);
  std::vector<int> places(count);
  for (std::size_t i = 0; i < count; ++i) // Each place once, and with no even steps.
    places[i] = static_cast<int>((i * i * 30 + i * 7) % count);
  MPI_Datatype scattered = MPI_DATATYPE_NULL;
  MPI_Type_create_indexed_block(count, 1, places.data(), MPI_INT, &scattered);
  MPI_Type_commit(&scattered);
  MPI_Win_fence(0, target.win);
  SUCCEEDS(
      MPI_Accumulate(places.data(), count, MPI_INT, next, 0, 1, scattered, MPI_MAX, target.win));
  SUCCEEDS(MPI_Win_fence(0, target.win));
  CHECK((target.content() == series(count, 0)));
  MPI_Type_free(&scattered);
}

MPI_TEST("accumulations keep their order, with padded pairs and at any alignment", "[windows]") {
  struct located {
    short value;
    int index;
  };
  const test_window<located> target(EACH_WINDOW_KIND, 5);
  MPI_Datatype kind = MPI_DATATYPE_NULL;
  MPI_Datatype padding = MPI_DATATYPE_NULL;
  if (rank % 2 == 1) MPI_Type_create_f90_integer(2, &padding); // So that the next handle differs.
  MPI_Type_create_f90_integer(15, &kind);

  const std::array<located, 2> own{{{static_cast<short>(rank), rank}, {7, rank + 1}}};
  const std::array<long, 2> steps{3, 5};
  long product = 0;
  const MPI_Aint odd_place = target.at(next, 3) + 1;
  MPI_Win_lock_all(0, target.win);
  SUCCEEDS(MPI_Accumulate(own.data(), 2, MPI_SHORT_INT, 0, target.at(0, 0), 2, MPI_SHORT_INT,
                          MPI_MAXLOC, target.win));
  SUCCEEDS(
      MPI_Accumulate(steps.data(), 1, kind, next, odd_place, 1, kind, MPI_REPLACE, target.win));
  SUCCEEDS(MPI_Accumulate(&steps[1], 1, kind, next, odd_place, 1, kind, MPI_PROD, target.win));
  SUCCEEDS(MPI_Fetch_and_op(nullptr, &product, kind, next, odd_place, MPI_NO_OP, target.win));
  SUCCEEDS(MPI_Win_unlock_all(target.win));
  CHECK(product == 15);
  MPI_Barrier(comm);
  if (rank != 0) return;
  CHECK((target.own[0].value == size - 1 && target.own[0].index == size - 1));
  CHECK((target.own[1].value == 7 && target.own[1].index == 1));
}

MPI_TEST("a barrier orders a target's own stores with the updates that it sleeps through",
         "[windows]") {
  constexpr int count = 8;
  const test_window target(window_kind::created, count);
  const std::vector<int> ones(count, 1);
  for (int round = 1; round <= 40; ++round) {
    std::ranges::fill(target.own, round);
    MPI_Barrier(comm);
    if (rank == 0) {
      MPI_Win_lock(MPI_LOCK_SHARED, next, 0, target.win);
      MPI_Accumulate(ones.data(), count, MPI_INT, next, 0, count, MPI_INT, MPI_SUM, target.win);
      MPI_Win_unlock(next, target.win);
    } else {
      std::this_thread::sleep_for(std::chrono::milliseconds(3));
    }
    MPI_Barrier(comm);
    CHECK(std::ranges::count(target.own, previous == 0 ? round + 1 : round) == count);
  }
}

MPI_TEST("tickets from a counter are all different, among threads too", "[windows]") {
  constexpr int each = 20;
  const test_window target(EACH_WINDOW_KIND, 1);
  std::vector<int> tickets = blank(2 * each);
  std::atomic<int> errors = 0;
  const auto draw = [&](std::size_t first, bool by_swapping) {
    for (int& ticket : std::span(tickets).subspan(first, each)) {
      for (int expected = -2, wanted = 1; ticket != expected;) {
        if (by_swapping) {
          expected = ticket;
          wanted = expected + 1;
          errors += MPI_Compare_and_swap(&wanted, &expected, &ticket, MPI_INT, 0, target.at(0, 0),
                                         target.win);
        } else {
          errors +=
              MPI_Fetch_and_op(&wanted, &ticket, MPI_INT, 0, target.at(0, 0), MPI_SUM, target.win);
        }
        errors += MPI_Win_flush(0, target.win);
        if (!by_swapping) break;
      }
    }
  };
  MPI_Win_lock_all(0, target.win);
  std::thread other(draw, 0, true);
  draw(each, false);
  other.join();
  MPI_Win_unlock_all(target.win);
  std::vector<int> all = blank(2 * each * size);
  MPI_Allgather(tickets.data(), 2 * each, MPI_INT, all.data(), 2 * each, MPI_INT, comm);
  std::ranges::sort(all);
  CHECK(errors == 0);
  CHECK((all == series(2 * each * size, 0)));
}

MPI_TEST("single integers and whole arrays are updated at once, and nothing is lost", "[windows]") {
  constexpr int count = 3000;
  constexpr int rounds = 200;
  const test_window target(EACH_WINDOW_KIND, count);
  const std::vector<int> ones(count, 1);
  MPI_Datatype even = every_nth_int(count / 2, 2);
  std::vector<int> expected(count);
  MPI_Win_lock_all(0, target.win);
  for (int round = 0; round < rounds; ++round) {
    MPI_Accumulate(ones.data(), count, MPI_INT, 0, target.at(0, 0), count, MPI_INT, MPI_SUM,
                   target.win);
    MPI_Accumulate(ones.data(), count / 2, MPI_INT, 0, target.at(0, 0), 1, even, MPI_SUM,
                   target.win);
    std::array<int, 20> old{};
    for (int index = round * 7; int& each : old) { // The ranges without a lock grow meanwhile.
      index = (index + 31) % 1500;
      MPI_Fetch_and_op(ones.data(), &each, MPI_INT, 0, target.at(0, index), MPI_SUM, target.win);
      expected[static_cast<unsigned>(index)] += size;
    }
    SUCCEEDS(MPI_Win_flush(0, target.win));
  }
  MPI_Win_unlock_all(target.win);
  MPI_Type_free(&even);
  MPI_Barrier(world);
  for (int index = 0; int& each : expected) each += size * rounds * (index++ % 2 == 0 ? 2 : 1);
  if (rank == 0) CHECK(target.content() == expected);
}

MPI_TEST("requests end when their buffers are free", "[windows]") {
  const int count = GENERATE(1, 50'000);
  const test_window target(EACH_WINDOW_KIND, count);
  std::vector<int> data = series(count, 1);
  std::vector<int> old = blank(count);
  const MPI_Aint there = target.at(next, 0);
  std::array<MPI_Request, 3> requests{};
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next, 0, target.win);
  SUCCEEDS(MPI_Rput(data.data(), count, MPI_INT, next, there, count, MPI_INT, target.win,
                    requests.data()));
  SUCCEEDS(MPI_Wait(requests.data(), MPI_STATUS_IGNORE));
  std::ranges::fill(data, 2);
  SUCCEEDS(MPI_Win_flush(next, target.win));
  SUCCEEDS(MPI_Raccumulate(data.data(), count, MPI_INT, next, there, count, MPI_INT, MPI_SUM,
                           target.win, requests.data()));
  SUCCEEDS(MPI_Rget_accumulate(data.data(), count, MPI_INT, old.data(), count, MPI_INT, next, there,
                               count, MPI_INT, MPI_SUM, target.win, &requests[1]));
  SUCCEEDS(
      MPI_Rget(data.data(), 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, target.win, &requests[2]));
  SUCCEEDS(MPI_Waitall(3, requests.data(), MPI_STATUSES_IGNORE));
  CHECK((old == series(count, 3)));
  SUCCEEDS(MPI_Win_flush(next, target.win));
  SUCCEEDS(MPI_Rget(data.data(), count, MPI_INT, next, there, count, MPI_INT, target.win,
                    requests.data()));
  SUCCEEDS(MPI_Win_unlock(next, target.win));
  CHECK((data == series(count, 5)));
  SUCCEEDS(MPI_Wait(requests.data(), MPI_STATUS_IGNORE));
}

MPI_TEST("any number of accesses may come before a flush", "[windows]") {
  const test_window target(window_kind::created, 1);
  const int one = 1;
  int errors = 0;
  MPI_Win_fence(0, target.win);
  for (int i = 0; i < (rank == 0 ? 9000 : 0); ++i)
    errors += MPI_Accumulate(&one, 1, MPI_INT, next, 0, 1, MPI_INT, MPI_SUM, target.win);
  MPI_Win_fence(0, target.win);
  CHECK(errors == 0);
  CHECK(target.own[0] == (previous == 0 ? 9000 : 0));
}

MPI_TEST("an access outside a window is an error at its origin, and writes nothing", "[windows]") {
  const window_kind kind = EACH_WINDOW_KIND;
  const test_window target(kind, 4);
  std::vector<int> data = series(3, 1);
  const MPI_Aint there = target.at(next, 2);
  const auto then_flush = [&](int code) {
    return code != MPI_SUCCESS ? code : MPI_Win_flush(next, target.win);
  };
  const char* words = kind == window_kind::dynamic ? "outside the memory" : "spans bytes 8 to 19";
  MPI_Win_lock_all(0, target.win);
  expect_error(then_flush(MPI_Put(data.data(), 3, MPI_INT, next, there, 3, MPI_INT, target.win)),
               MPI_ERR_RMA_RANGE, words);
  expect_error(then_flush(MPI_Get(data.data(), 3, MPI_INT, next, there, 3, MPI_INT, target.win)),
               MPI_ERR_RMA_RANGE, words);
  MPI_Request request = MPI_REQUEST_NULL;
  const int code = MPI_Rget_accumulate(data.data(), 1, MPI_INT, data.data(), 3, MPI_INT, next,
                                       there, 3, MPI_INT, MPI_SUM, target.win, &request);
  expect_error(code != MPI_SUCCESS ? code : MPI_Wait(&request, MPI_STATUS_IGNORE),
               MPI_ERR_RMA_RANGE, words);
  SUCCEEDS(MPI_Win_unlock_all(target.win));
  MPI_Barrier(comm);
  CHECK(target.content() == std::vector(4, 0));
  CHECK(data == series(3, 1));
}

MPI_TEST("an access's bad arguments are named", "[windows]") {
  const test_window target(window_kind::allocated, 4);
  MPI_Win win = target.win;
  std::array<int, 4> data{};
  int* const from = data.data();
  MPI_Win_fence(0, win);
  expect_error(MPI_Put(from, 1, MPI_INT, size, 0, 1, MPI_INT, win), MPI_ERR_RANK, "target_rank");
  expect_error(MPI_Put(from, 1, MPI_INT, 0, -4, 1, MPI_INT, win), MPI_ERR_DISP, "target_disp");
  expect_error(MPI_Put(from, 1, MPI_INT, 0, 0, -1, MPI_INT, win), MPI_ERR_COUNT, "target_count");
  expect_error(MPI_Put(from, 2, MPI_INT, 0, 0, 1, MPI_INT, win), MPI_ERR_TRUNCATE, "origin has 8");
  expect_error(MPI_Get(from, 1, MPI_INT, 0, 0, 2, MPI_INT, win), MPI_ERR_TRUNCATE, "target has 8");
  expect_error(MPI_Accumulate(from, 1, MPI_FLOAT, 0, 0, 1, MPI_INT, MPI_SUM, win), MPI_ERR_TYPE,
               "different predefined types");
  expect_error(MPI_Accumulate(from, 1, MPI_FLOAT, 0, 0, 1, MPI_FLOAT, MPI_BOR, win), MPI_ERR_OP,
               "MPI_FLOAT");
  expect_error(MPI_Compare_and_swap(from, from, from, MPI_FLOAT, 0, 0, win), MPI_ERR_TYPE,
               "integer");
  expect_error(MPI_Fetch_and_op(from, nullptr, MPI_INT, 0, 0, MPI_SUM, win), MPI_ERR_ARG,
               "result_addr");
}

} // namespace
} // namespace herald::test
