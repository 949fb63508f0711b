#include <complex>
#include <deque>
#include <numeric>
#include <random>
#include <thread>

#include "tests/api/cpp/ranks.hpp"
#include "tests/support/catch.hpp"

namespace herald::test {
namespace {

template <class Region, class Data>
concept puts = requires(Region target, Data data) { target.async_put(data, {}); };
template <class Region>
concept counts = requires(Region target) { target.async_fetch_and_op({}, {}); };

struct tracer {
  float position[3];
};

static_assert(puts<region<int>, std::vector<int>> && !puts<region<int>, std::vector<long>>);
static_assert(counts<region<std::complex<float>>> && !counts<region<tracer>>);

/// Allocated parts are reached directly where that can be, and registered ones never are.
template <class T>
struct test_region {
  test_region(const communicator& group, bool allocates, std::size_t count,
              region_options options = {})
      : own(allocates ? 0 : count),
        memory((allocates ? region<T>::async_allocate(group, count, options)
                          : region<T>::async_register(group, own, options))
                   .wait()
                   .value()) {}
  test_region(const test_region&) = delete;
  test_region& operator=(const test_region&) = delete;
  ~test_region() {
    if (std::uncaught_exceptions() == 0) static_cast<void>(memory.async_release().wait());
  }

  const region<T>* operator->() const { return &memory; }
  void fence() const { memory.async_fence().wait().value(); }

  std::vector<T> own;
  region<T> memory;
};

/// Some elements of an array of 20,000, in one of the three ways, with their indexes.
struct random_choice {
  explicit random_choice(std::mt19937& engine) {
    const auto below = [&](std::size_t limit) { return engine() % limit; };
    const std::size_t way = below(3);
    indexes = {first};
    if (way == 0) {
      indexes.resize(below(std::size_t{2} << below(13)));
      std::iota(indexes.begin(), indexes.end(), first);
    } else if (way == 1) {
      std::vector<axis> axes(1 + below(8));
      for (std::ptrdiff_t stride = 1; axis& each : axes | std::views::reverse) {
        each = {1 + below(axes.size() > 4 ? 2 : 6), below(2) == 0 ? stride : -stride};
        stride *= static_cast<std::ptrdiff_t>(each.count + below(2));
      }
      for (const axis& each : axes) {
        for (const std::size_t outer : std::exchange(indexes, {})) {
          for (std::size_t i = 0; i < each.count; ++i)
            indexes.push_back(outer + i * static_cast<std::size_t>(each.stride));
        }
      }
      along = shape<long>::strided(axes);
    } else {
      std::vector<piece> pieces(below(40));
      indexes.clear();
      for (piece& each : pieces) { // They overlap now and then.
        each = {below(5000), below(300)};
        for (std::size_t i = 0; i < each.count; ++i) indexes.push_back(first + each.index + i);
      }
      along = shape<long>::listed(pieces);
    }
  }

  std::size_t first = 10'000;
  shape<long> along;
  std::vector<std::size_t> indexes;
};

TEST_CASE_METHOD(ranks, "any mix of accesses has the effect of doing them in order") {
  const test_region<long> array(world, GENERATE(true, false), 20'000);
  std::vector<long> model(20'000);
  std::mt19937 engine(static_cast<unsigned>(world.rank()));
  std::deque<std::tuple<std::vector<long>, std::vector<long>, operation<void>>> gets;
  for (int round = 0; round < 60; ++round) {
    const random_choice some(engine);
    const location<long> there{next, some.first, some.along};
    std::vector<long> data(some.indexes.size());
    std::iota(data.begin(), data.end(), round);
    const auto what = engine() % 4;
    const long scale = what == 2 ? -3 : 1;
    for (std::size_t i = 0; i < data.size(); ++i) {
      long& element = model[some.indexes[i]];
      if (what == 0) element = data[i];
      if (what == 1 || what == 2) element += scale * data[i];
      if (what == 3) data[i] = element;
    }
    if (what == 3) {
      auto& [expected, got, work] = gets.emplace_back(data, data.size(), operation<void>());
      work = array->async_get(got, there);
    } else { // Nothing waits for these.
      static_cast<void>(what == 0
                            ? array->async_put(std::move(data), there)
                            : array->async_accumulate(std::move(data), there, {.scale = scale}));
    }
  }
  for (auto& [expected, got, work] : gets) {
    REQUIRE(work.wait());
    REQUIRE((got == expected));
  }
  REQUIRE(array->async_flush(next).wait());
  std::vector<long> all(model.size());
  REQUIRE(array->async_get(all, {next}).wait());
  CHECK((all == model));
}

TEST_CASE_METHOD(ranks, "large accesses give the same, whichever way they sweep") {
  const test_region<int> array(world, true, 70'001);
  std::vector<int> data(70'001);
  std::vector<int> back(data.size());
  for (int round = 0; round < 2; ++round) { // Three each, so that every one goes both ways.
    std::iota(data.begin(), data.end(), round);
    REQUIRE(array->async_put(data, {next}).wait());
    REQUIRE(array->async_accumulate(data, {next}).wait());
    REQUIRE(array->async_get(back, {next}).wait());
    CHECK(std::ranges::equal(back, data, [](int sum, int part) { return sum == 2 * part; }));
  }
}

TEST_CASE_METHOD(ranks, "selections work on this side, and complex numbers scale") {
  using number = std::complex<double>;
  const test_region<number> array(world, GENERATE(true, false), 3);
  std::vector<number> data{{1, 0}, {9, 9}, {0, 2}, {9, 9}, {3, 0}};
  const selection odd = strided(data, 0, {{.count = 3, .stride = 2}});
  REQUIRE(array->async_accumulate(odd, {next}, {.scale = {0, 1}}).wait());
  const std::vector<piece> backwards{{3, 2}, {0, 1}};
  REQUIRE(array->async_get(pieces_of(data, backwards), {next}).wait());
  CHECK(data == std::vector<number>{{0, 3}, {9, 9}, {0, 2}, {0, 1}, {-2, 0}});
  CHECK(array->async_accumulate(odd, {next}, {.op = reduction::min}).wait() ==
        errc::invalid_argument);
}

TEST_CASE_METHOD(ranks, "updates are atomic between threads, ranks and paths") {
  // The owner's own updates are direct, whichever way the others go.
  const test_region<long> array(world, GENERATE(true, false), 6000);
  constexpr long rounds = 40;
  const std::vector<long> ones(6000, 1);
  std::jthread adder([&] {
    for (long i = 0; i < rounds; ++i) array->async_accumulate(ones, {0}).wait().value();
  });
  for (long i = 0; i < rounds; ++i) {
    array->async_fetch_and_op(1, {0, 5999}).wait().value();
    for (long seen = array->async_fetch({0, 1}).wait().value(), tried = -1; seen != tried;) {
      tried = seen;
      seen = array->async_compare_and_swap(tried, tried + 1, {0, 1}).wait().value();
    }
  }
  adder.join();
  array.fence();
  const long once = rounds * world.size();
  if (world.rank() != 0) return;
  CHECK((array->local()[1] == 2 * once && array->local()[5999] == 2 * once));
  CHECK(std::ranges::count(array->local(), once) == 5998);
  CHECK(array->async_swap(-5, {0, 2}).wait().value() == once);
  CHECK(array->async_fetch_and_op(3, {0, 2}, reduction::max).wait().value() == -5);
  CHECK(array->local()[2] == 3);
}

TEST_CASE_METHOD(ranks, "a mutex makes plain gets and puts safe") {
  const test_region<long> array(world, GENERATE(true, false), 1, {.mutexes = 2});
  const mutex_id guard{.rank = world.size() - 1, .index = 1};
  static_cast<void>(array->async_lock(guard)); // One that is dropped is passed on.
  const auto count_up = [&]() -> task<> {
    for (int i = 0; i < 10; ++i) {
      held_mutex held = (co_await array->async_lock(guard)).value();
      std::array<long, 1> value{};
      (co_await array->async_get(value, {0})).value();
      ++value[0];
      (co_await array->async_put(value, {0})).value();
      if (i % 2 == 0) (co_await held.async_unlock()).value();
    }
  };
  queue.run(when_all(count_up(), count_up()));
  array.fence();
  CHECK(array->async_fetch({0}).wait().value() == 20L * world.size());
  CHECK(array->async_lock({.rank = 0, .index = 2}).wait() == errc::invalid_argument);
}

TEST_CASE_METHOD(ranks, "a notice reaches the event loop after its data") {
  const std::size_t count = GENERATE(0U, 10U, 100'000U);
  const test_region<int> array(world, GENERATE(true, false), count);
  bool heard = false;
  array->async_notice({.tag = 7}).then(queue, [&](const result<status>& notice) {
    heard = notice->source == previous &&
            std::ranges::count(array->local(), previous + 1) == static_cast<std::ptrdiff_t>(count);
  });
  operation put = array->async_put_and_notify(std::vector<int>(count, world.rank() + 1), {next}, 7);
  queue.run();
  CHECK(heard);
  CHECK(put.wait());
}

TEST_CASE_METHOD(ranks, "a rank is served while it makes no call") {
  if (!has_background_thread()) return; // In manual mode nothing moves then.
  const test_region<int> flag(world, false, 1);
  if (world.rank() == 0) {
    for (int rank = 1; rank < world.size(); ++rank) flag->async_swap(1, {rank}).wait().value();
    return;
  }
  const auto served = [&] { return job.snapshot()->sum("actor", "served_requests"); };
  while (served() == 0) std::this_thread::sleep_for(1ms);
  CHECK(flag->async_fetch({world.rank()}).wait().value() == 1);
}

TEST_CASE_METHOD(ranks, "a group's parts may differ, and those on one host are mapped") {
  const communicator half = world.async_split(world.rank() % 2, -world.rank()).wait().value();
  REQUIRE(half.size() == (world.size() + 1 - world.rank() % 2) / 2);
  REQUIRE(half.rank() == half.size() - 1 - world.rank() / 2);
  const test_region<tracer> array(half, true, static_cast<std::size_t>(half.rank()) + 1);
  array->local().back().position[2] = static_cast<float>(half.rank()) + 1;
  array.fence();
  const char* transports = std::getenv("HERALD_TRANSPORTS");
  for (int rank = 0; rank < half.size(); ++rank) {
    CHECK(array->size_at(rank) == static_cast<std::size_t>(rank) + 1);
    const auto part = array->mapped(rank);
    REQUIRE(part.has_value() == (transports == nullptr || rank == half.rank()));
    if (part) CHECK(part->back().position[2] == static_cast<float>(rank) + 1);
  }
}

TEST_CASE_METHOD(ranks, "what one rank cannot allocate fails on all") {
  const bool is_last = world.rank() == world.size() - 1;
  for (const std::size_t count : {std::size_t{1} << 42, SIZE_MAX}) {
    const result made = region<long>::async_allocate(world, is_last ? count : 1).wait();
    REQUIRE(made == errc::no_resources);
    CHECK_THAT(made.error().message(),
               Catch::StartsWith("rank " + std::to_string(world.size() - 1)));
  }
  CHECK(region<long>::async_allocate(world, 1, {.mutexes = is_last ? SIZE_MAX : 0}).wait() ==
        errc::invalid_argument);
  if (world.size() == 1) return;
  CHECK((is_last ? region<long>::async_allocate(world, 1).wait().error()
                 : region<int>::async_allocate(world, 1).wait().error())
            .code() == errc::invalid_argument);
}

/// Its memory may be freed then, and a registration would go stale.
TEST_CASE_METHOD(ranks, "a released part is not registered, whatever operations are kept") {
  const auto registered = [&] { return job.snapshot()->sum("actor", "registered_bytes"); };
  const test_region<int> array(world, false, 50'000);
  const bool uses_adapters = job.snapshot()->sum("actor", "work_requests") > 0;
  CHECK((registered() > 0) == uses_adapters);
  const std::vector<int> data(array.own.size());
  const operation kept = array->async_put(data, {next});
  REQUIRE(array->async_release().wait());
  CHECK(registered() == 0);
}

TEST_CASE_METHOD(ranks, "a bad access is refused, and changes nothing") {
  const test_region<int> array(world, GENERATE(true, false), 4);
  const std::array two{1, 2};
  const auto put = [&](const location<int>& to) { return array->async_put(two, to).wait(); };
  CHECK(put({next, 3}) == errc::out_of_bounds);
  CHECK(put({next, SIZE_MAX / 2}) == errc::out_of_bounds);
  CHECK(put({next, 0, shape<int>::strided({{2, -1}})}) == errc::out_of_bounds);
  CHECK(put({next, 0, shape<int>::listed({{0, 3}})}) == errc::invalid_argument);
  CHECK(put({next, 0, shape<int>::strided({{2, PTRDIFF_MAX}})}) == errc::invalid_argument);
  CHECK(put({world.size()}) == errc::invalid_argument);
  array.fence();
  CHECK(std::ranges::count(array->local(), 0) == 4);
  REQUIRE(array->async_release().wait());
  CHECK(put({next}) == errc::released);
  CHECK(array->local().empty());
}

} // namespace
} // namespace herald::test
