#include <sys/uio.h>

#include "tests/support/catch.hpp"
#include "tests/support/local_job.hpp"

namespace herald::test {
namespace {

constexpr std::size_t large = 300'000;

TEST_CASE("a message of any size arrives whole, whichever side comes first", "[protocol]") {
  const std::string mode = EACH_MODE;
  const std::string path = GENERATE("stream", "pull", "push");
  const std::string wide = GENERATE("0", "8M");
  const int to = GENERATE(0, 1);
  local_job job(
      2,
      {{"HERALD_PROGRESS", mode}, {"HERALD_LARGE_PATH", path}, {"HERALD_SHM_WIDE_BUDGET", wide}});
  for (const std::size_t size : {0U, 1U, 32U, 33U, 4097U, 65536U, 65537U, 1'200'000U}) {
    for (const bool receive_first : {true, false}) {
      CAPTURE(mode, path, wide, to, size, receive_first);
      const bytes data = noise(size, size);
      bytes into(size);
      const operation* receive = receive_first ? &job.receive(to, 0, 5, into) : nullptr;
      const operation& send = job.send(0, to, 5, data);
      if (!receive_first) {
        job.finish(job.look(to, 0, 5, action::probe));
        receive = &job.receive(to, 0, 5, into);
      }
      REQUIRE(job.finish(*receive) == outcome::success);
      REQUIRE(job.finish(send) == outcome::success);
      REQUIRE(receive->size == size);
      REQUIRE((into == data));
    }
  }
  const auto has = [](const char* actor, const char* name) {
    return local_job::count(actor, name) != 0;
  };
  const char* const fabric = has("ofi", "links_made") ? "ofi" : "verbs";
  const bool by_fabric = has(fabric, "links_made");
  const bool by_shm = to == 1 && !by_fabric && !has("tcp", "links_made");
  if (::process_vm_readv(::getpid(), nullptr, 0, nullptr, 0, 0) != 0 && errno == ENOSYS) {
    WARN("SKIPPED: this system has no process_vm_readv, so nothing was pulled over shm.");
  } else {
    CHECK(has("shm", "pulled_bytes") == (path == "pull" && by_shm));
  }
  CHECK(has(fabric, "pulled_bytes") == (path == "pull" && by_fabric));
  CHECK(has(fabric, "pushed_bytes") == (path == "push" && by_fabric));
}

TEST_CASE("messages to oneself keep their order, whether or not they pass a transport",
          "[protocol]") {
  local_job job(1, {{"HERALD_PROGRESS", EACH_MODE}});
  dice luck(GENERATE(1U, 2U));
  std::deque<bytes> sent;
  std::deque<bytes> got;
  std::vector<const operation*> all;
  constexpr std::size_t count = 300;
  for (std::size_t i = 0; i < count; ++i)
    sent.push_back(noise(luck.below(200'000) >> luck.below(18), i));
  for (std::size_t sends = 0; sends < count || got.size() < count;) {
    if (sends < count && luck.one_in(2)) {
      all.push_back(&job.send(0, 0, 1, sent[sends++],
                              luck.one_in(9) ? action::send_synchronous : action::send));
    } else if (got.size() < count) {
      all.push_back(&job.receive(0, 0, 1, got.emplace_back(sent[got.size()].size())));
    }
    if (luck.one_in(3)) job[0].poll();
  }
  for (const operation* each : all) REQUIRE(job.finish(*each) == outcome::success);
  CHECK((got == sent));
}

TEST_CASE("a truncated receive keeps the start, and writes nothing past its buffer", "[protocol]") {
  local_job job(2, {{"HERALD_PROGRESS", EACH_MODE},
                    {"HERALD_LARGE_PATH", GENERATE("stream", "pull", "push")}});
  for (const std::size_t size : {20U, 50'000U, 300'000U}) {
    for (const std::size_t room : {std::size_t{0}, size / 2}) {
      const bytes data = noise(size, 1);
      bytes into(size);
      into.resize(room);
      const operation& send = job.send(0, 1, 0, data);
      REQUIRE(job.finish(job.receive(1, 0, 0, into)) == outcome::truncated);
      REQUIRE(job.finish(send) == outcome::success);
      REQUIRE(std::equal(into.begin(), into.end(), data.begin()));
      REQUIRE(std::all_of(into.data() + room, into.data() + size,
                          [](std::byte each) { return each == std::byte{}; }));
    }
  }
}

TEST_CASE("a synchronous send completes only once it is matched", "[protocol]") {
  local_job job(2, {{"HERALD_PROGRESS", EACH_MODE}});
  bytes data(GENERATE(8U, 40'000U));
  bytes into(data.size());
  const operation& send = job.send(0, 1, 1, data, action::send_synchronous);
  job.catch_up(0, 1);
  CHECK_FALSE(send.settled());
  job.finish(job.receive(1, 0, 1, into));
  CHECK(job.finish(send) == outcome::success);
}

TEST_CASE("an unmatched send can be cancelled, and a matched one cannot", "[protocol]") {
  local_job job(2, {{"HERALD_PROGRESS", EACH_MODE}});
  const int to = GENERATE(0, 1);
  const action kind = GENERATE(action::send, action::send_synchronous);
  for (const std::size_t size : {std::size_t{8}, large}) {
    const bytes first = noise(size, 1);
    const bytes second = noise(size, 2);
    bytes into(size);
    operation& kept = job.send(0, to, 1, first, kind);
    operation& dropped = job.send(0, to, 1, second, kind);
    job[0].cancel(dropped);
    CHECK(job.finish(dropped) == outcome::cancelled);
    job.finish(job.receive(to, 0, 1, into));
    job[0].cancel(kept);
    CHECK(job.finish(kept) == outcome::success);
    CHECK((into == first));
    CHECK(job.finish(job.look(to, 0, 1, action::try_probe)) == outcome::nothing_waiting);
  }
}

TEST_CASE("a claimed message is out of reach of other receives", "[protocol]") {
  local_job job(2, {{"HERALD_PROGRESS", EACH_MODE}});
  const bytes data = noise(GENERATE(std::size_t{8}, large), 1);
  bytes into(data.size());
  const operation& claim = job.look(1, 0, 1, action::claim);
  operation& rival = job.receive(1, 0, 1, into);
  const operation& send = job.send(0, 1, 1, data);
  job.finish(claim);
  job[1].cancel(rival);
  CHECK(job.finish(rival) == outcome::cancelled);
  CHECK(job.finish(job.receive_claimed(1, claim, into)) == outcome::success);
  CHECK(job.finish(send) == outcome::success);
  CHECK((into == data));
}

TEST_CASE("small sends complete unmatched within the budget, and again once it is freed",
          "[protocol]") {
  local_job job(2, {{"HERALD_PROGRESS", EACH_MODE}, {"HERALD_UNEXPECTED_BUDGET", "1MiB"}});
  std::vector<bytes> data;
  data.reserve(2000);
  for (std::size_t i = 0; i < 2000; ++i) data.push_back(noise(1000, i));
  for (int round = 0; round < 2; ++round) {
    std::vector<const operation*> sends;
    sends.reserve(data.size());
    for (const bytes& each : data) sends.push_back(&job.send(0, 1, 1, each));
    job.catch_up(0, 1);
    CHECK(sends[600]->settled());
    CHECK_FALSE(sends.back()->settled());
    CHECK(local_job::count("", "budget_used_bytes") <= 1 << 20);
    for (const bytes& each : data) {
      bytes into(1000);
      job.finish(job.receive(1, 0, 1, into));
      REQUIRE((into == each));
    }
    for (const operation* each : sends) REQUIRE(job.finish(*each) == outcome::success);
    job.catch_up(0, 1);
  }
  CHECK(local_job::count("", "budget_used_bytes") == 0);
}

TEST_CASE("an envelope past the limit fails its own send, and no other", "[protocol]") {
  local_job job(2, {{"HERALD_PROGRESS", EACH_MODE}, {"HERALD_MAX_ENVELOPES", "1"}});
  bytes data(large);
  bytes into(large);
  const operation& held = job.send(0, 1, 1, data);
  CHECK(job.finish(job.send(0, 1, 2, data)) == outcome::too_many_envelopes);
  CHECK(job.finish(job.receive(1, 0, 1, into)) == outcome::success);
  CHECK(job.finish(held) == outcome::success);
}

TEST_CASE("random traffic with cancellations keeps each sender's order", "[protocol]") {
  const std::string mode = EACH_MODE;
  const unsigned seed = GENERATE(range(0U, 6U));
  CAPTURE(mode, seed);
  dice random(seed);
  local_job job(
      3, {{"HERALD_PROGRESS", mode}, {"HERALD_UNEXPECTED_BUDGET", seed % 2 == 0 ? "256K" : "0"}});
  std::deque<bytes> data;
  std::array<std::deque<std::pair<const bytes*, const operation*>>, 3> expected;
  std::size_t count = 0;
  for (std::uint64_t tag = 0; tag < 150; ++tag) {
    const std::size_t from = random.below(3);
    data.push_back(noise(random.below(std::size_t{2} << random.below(18)), tag));
    operation& send = job.send(static_cast<int>(from), 0, tag, data.back(),
                               random.one_in(5) ? action::send_synchronous : action::send);
    if (random.one_in(6)) {
      job[static_cast<int>(from)].cancel(send);
      REQUIRE(job.finish(send) == outcome::cancelled);
    } else {
      expected.at(from).emplace_back(&data.back(), &send);
      ++count;
    }
  }
  for (; count > 0; --count) {
    bytes into(1 << 18);
    const operation& receive = job.receive(0, actors::any_source, 0, into, ~0ULL);
    REQUIRE(job.finish(receive) == outcome::success);
    auto& queue = expected.at(static_cast<std::size_t>(receive.source));
    into.resize(receive.size);
    REQUIRE((into == *queue.at(0).first));
    REQUIRE(job.finish(*queue.front().second) == outcome::success);
    queue.pop_front();
  }
}

} // namespace
} // namespace herald::test
