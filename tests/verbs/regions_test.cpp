// Puts and gets by RDMA, beside the RMA target.

#include <numeric>

#include "tests/support/served_region.hpp"
#include "tests/verbs/verbs_job.hpp"

namespace herald::test {
namespace {

actors::area area_of(std::size_t first, const std::vector<long>& words) {
  return {static_cast<std::ptrdiff_t>(first * sizeof(long)), words_in(words).size};
}

TEST_CASE("puts, gets and flushes need no processor at their target", "[.verbs]") {
  served_region region(2, GENERATE(part_source::allocated, part_source::registered), "verbs");
  const auto alone = [&](const actors::access& what) {
    const served_region::pending& work = region.start(what, 1);
    while (!work.receipt.settled()) region.job[1].poll();
    REQUIRE(!work.fault);
  };
  const auto* part = reinterpret_cast<const long*>(*region.parts[0]->address_of(0));
  for (const std::size_t count : {1U, 1000U, 90'000U}) {
    std::vector<long> data(count);
    std::vector<long> back(count);
    std::iota(data.begin(), data.end(), count);
    const growth requests("work_requests");
    alone({verb::put, 0, area_of(3, data), words_in(data)});
    alone({.what = verb::flush, .rank = 0});
    CHECK(std::equal(data.begin(), data.end(), part + 3));
    alone({verb::get, 0, area_of(3, back), {}, words_in(back)});
    CHECK((back == data));
    CHECK(requests() == 3);
  }
  CHECK(region.shown("served_requests") == 0);
}

// jobs_test.cpp runs this with other_adapters.cpp.
TEST_CASE("no put overtakes a get whose queue pair has failed", "[.flaky_adapter]") {
  served_region region(2, part_source::allocated, "verbs");
  constexpr long count = 200;
  std::deque<std::vector<long>> put;
  std::deque<std::vector<long>> got;
  for (long value = 0; value < count; ++value) {
    const std::vector<long>& from = put.emplace_back(1, value);
    const std::vector<long>& into = got.emplace_back(1, -1);
    region.start({verb::put, 0, area_of(0, from), words_in(from)}, 1);
    region.start({verb::get, 0, area_of(0, into), {}, words_in(into)}, 1);
    region.job[1].poll();
  }
  region.finish(region.start({.what = verb::flush, .rank = 0}, 1));
  CHECK(got == put);
  CHECK(region.shown("served_requests") > 0);
}

TEST_CASE("in a large region, adapters take over once a part's owner has described it",
          "[.verbs]") {
  served_region region(2, part_source::registered, "verbs", {0, 1});
  const std::vector<long> data{1, 2, 3};
  for (const std::size_t first : {0U, 3U, 6U}) {
    region.start({verb::put, 0, area_of(first, data), words_in(data)}, 1);
    REQUIRE(region.flush(1) == outcome::success);
    CHECK(std::equal(data.begin(), data.end(), &region.words[first]));
  }
  CHECK(region.shown("served_requests") == 3); // The question, the first put and its flush.
  CHECK(verbs_count("pushed_bytes") == 2 * words_in(data).size);
}

TEST_CASE("accesses take effect in order, whether an adapter or the server does them", "[.verbs]") {
  const unsigned seed = GENERATE(range(0U, 3U));
  CAPTURE(seed);
  dice random(seed);
  served_region region(2, part_source::registered, "verbs");
  std::vector<long> model(region.words.size());
  std::deque<std::vector<long>> sources;
  std::deque<std::vector<long>> results;
  std::deque<std::vector<long>> expected;
  for (long step = 1; step <= 150; ++step) {
    const std::size_t first = random.below(4);
    const std::vector<long>& data =
        sources.emplace_back(1 + random.below(std::size_t{2} << random.below(14)), step);
    const std::span target = std::span(model).subspan(first, data.size());
    actors::access what{verb::put, 0, area_of(first, data), words_in(data)};
    if (random.one_in(3)) {
      what = {verb::get, 0, what.where, {}, words_in(results.emplace_back(data.size()))};
      expected.emplace_back(target.begin(), target.end());
    } else if (random.one_in(3)) {
      what.what = verb::update;
      what.how = &region.adding;
      for (long& each : target) each += step;
    } else {
      std::ranges::fill(target, step);
    }
    region.start(what, 1);
    if (random.one_in(5)) region.flush(1); // Until then, the server keeps a road that it has taken.
  }
  REQUIRE(region.flush(1) == outcome::success);
  CHECK((results == expected));
  CHECK((region.words == model));
  CHECK(verbs_count("pushed_bytes") > 0);
  CHECK(region.shown("served_requests") > 0);
}

TEST_CASE("a part that has gone is closed to adapters, and its link goes on", "[.verbs]") {
  served_region region(2, part_source::registered, "verbs");
  const std::vector<long> seven{7};
  region.parts[0].reset();
  CHECK(verbs_count("registered_bytes") == 0);
  region.start({verb::put, 0, area_of(0, seven), words_in(seven)}, 1);
  CHECK(region.flush(1) == outcome::released);
  CHECK(region.words[0] == 0);
  CHECK(verbs_count("failed_completions") > 0);

  const bytes data = noise(600'000, 1);
  bytes into(data.size());
  region.job.send(0, 1, 1, data);
  CHECK(region.job.finish(region.job.receive(1, 0, 1, into)) == outcome::success);
  CHECK((into == data));
}

} // namespace
} // namespace herald::test
