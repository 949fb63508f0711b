// The metrics of real runtimes, against what was done to them.

#include <numeric>
#include <random>
#include <thread>

#include "actors/kernel/turn_sampler.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/local_job.hpp"

namespace herald::test {
namespace {

using namespace std::chrono_literals;

memory::page_content page_of(const actors::core& runtime) {
  return runtime.take_snapshot().counters;
}

TEST_CASE("both ends count each message under its protocol, its size and its link", "[metrics]") {
  local_job job(2, {{"HERALD_PROGRESS", EACH_MODE}});
  bytes into(100'000);
  const std::vector<bytes> messages{bytes(0), bytes(8), bytes(9), bytes(100'000)};
  for (const bytes& data : messages) {
    const operation& sent = job.send(0, 1, 0, data);
    job.finish(job.receive(1, 0, 0, into));
    job.finish(sent);
  }
  for (const auto& [page, peer, way] : {std::tuple{page_of(job[0]), "1", std::string("sent")},
                                        {page_of(job[1]), "0", "received"}}) {
    CHECK(page.value("peer", way + "_eager_messages", peer) == 3);
    CHECK(page.value("peer", way + "_eager_bytes", peer) == 17);
    CHECK(page.value("peer", way + "_rendezvous_messages", peer) == 1);
    CHECK(page.value("peer", way + "_rendezvous_bytes", peer) == 100'000);
    CHECK(page.find("peer", "state", peer)->text == "ready");
    const std::string transport = page.find("peer", "transport", peer)->text;
    CHECK(page.value("actor", "lent_messages", transport) +
              page.value("actor", "mailed_messages", transport) >=
          4);
    CHECK(page.value("actor", "busy_seconds", transport) >=
          page.value("actor", "longest_turn_seconds", transport));
    CHECK(page.value("actor", "longest_turn_seconds", "request_handler") != 0);
  }
  const memory::page_content sender = page_of(job[0]);
  const memory::series& sizes = *sender.find("", "message_size_bytes");
  std::vector<std::uint64_t> bounds;
  for (std::size_t i = 0; i < sizes.bounds.size(); ++i)
    bounds.insert(bounds.end(), sizes.samples[0].buckets[i], sizes.bounds[i]);
  CHECK(bounds == std::vector<std::uint64_t>{1, 8, 16, 131'072});
  CHECK(sizes.samples[0].value == 100'017);
}

TEST_CASE("messages that arrive in a burst are each counted, whatever their sizes", "[metrics]") {
  local_job job(2, {{"HERALD_PROGRESS", "manual"}});
  job.catch_up(0, 1);
  const memory::page_content sender = page_of(job[0]);
  const memory::page_content receiver = page_of(job[1]);
  constexpr std::size_t count = 50;
  std::deque<bytes> buffers;
  const operation* last = nullptr;
  for (std::size_t size = 0; size < count; ++size) {
    last = &job.receive(1, 0, size, buffers.emplace_back(size));
    job.send(0, 1, size, buffers.emplace_back(size));
  }
  job.finish(*last);
  const auto growth = [&](int rank, const char* scope, const char* name, const char* key) {
    return page_of(job[rank]).value(scope, name, key) -
           (rank == 0 ? sender : receiver).value(scope, name, key);
  };
  constexpr std::size_t total_bytes = count * (count - 1) / 2;
  CHECK(growth(0, "peer", "sent_eager_messages", "1") == count);
  CHECK(growth(0, "peer", "sent_eager_bytes", "1") == total_bytes);
  CHECK(growth(0, "", "message_size_bytes", "") == total_bytes);
  CHECK(growth(1, "peer", "received_eager_messages", "0") == count);
  CHECK(growth(1, "actor", "lent_messages", "request_handler") >= 2 * count);
}

TEST_CASE("the queues' lengths and bytes follow any mix of sends, receives and cancellations",
          "[metrics]") {
  local_job job(1, {{"HERALD_PROGRESS", "manual"}});
  std::mt19937 random(3);
  std::deque<bytes> buffers;
  std::map<std::uint64_t, std::deque<operation*>> posted;
  std::map<std::uint64_t, std::size_t> unexpected;
  for (int step = 0; step < 600; ++step) {
    const std::uint64_t tag = random() % 40;
    bytes& data = buffers.emplace_back(tag);
    const auto choice = random() % 5;
    if (choice < 2) {
      job.finish(job.send(0, 0, tag, data));
      posted[tag].empty() ? static_cast<void>(++unexpected[tag]) : posted[tag].pop_front();
    } else if (choice < 4) {
      operation& receive = job.receive(0, 0, tag, data);
      unexpected[tag] != 0 ? static_cast<void>(--unexpected[tag]) : posted[tag].push_back(&receive);
    } else if (!posted[tag].empty()) {
      job[0].cancel(*posted[tag].back());
      posted[tag].pop_back();
    }
    job.catch_up(0, 0);
    std::map<std::string, std::uint64_t> expected;
    for (std::uint64_t each = 0; each < 40; ++each) {
      expected["posted_receives"] += posted[each].size();
      expected["posted_bytes"] += posted[each].size() * each;
      expected["unexpected_messages"] += unexpected[each];
      expected["unexpected_bytes"] += unexpected[each] * each;
    }
    const memory::page_content page = page_of(job[0]);
    for (const auto& [name, value] : expected) REQUIRE(page.sum("", name) == value);
    REQUIRE((page.sum("", "pool_used_bytes") != 0) == (expected["unexpected_messages"] != 0));
  }
}

TEST_CASE("a queue's age is that of its oldest entry, also once that is hashed", "[metrics]") {
  static std::atomic<int> tick;
  local_job job(1, {{"HERALD_PROGRESS", "manual"}}, [](unsigned, actors::core_options& options) {
    options.time.read_roughly = [](void*) { return actors::time_point(1ns * tick.load()); };
  });
  const auto oldest = [&](const char* queue) {
    const memory::page_content page = page_of(job[0]);
    const std::uint64_t age = page.sum("", queue + std::string("_oldest_age_seconds"));
    return age == 0 ? 0 : static_cast<std::uint64_t>(page.taken_at.count()) - age;
  };
  bytes nothing;
  for (tick = 1; tick <= 20; ++tick) job.receive(0, 0, static_cast<std::uint64_t>(tick), nothing);
  for (const std::uint64_t tag : {20U, 1U, 99U}) job.send(0, 0, tag, nothing);
  job.catch_up(0, 0);
  CHECK(oldest("posted") == 2);
  CHECK(oldest("unexpected") == 21);
  job.finish(job.receive(0, 0, 99, nothing));
  CHECK(oldest("unexpected") == 0);
}

TEST_CASE("a sleeper is shown with what it waits for, and its wait is counted after", "[metrics]") {
  local_job job(2, {{"HERALD_PROGRESS", EACH_MODE}});
  job.catch_up(0, 1);
  const bytes data(8);
  bytes into(8);
  const operation& receive = job.receive(1, 0, 42, into);
  std::thread waiter([&] { job[1].wait_for("the call", receive); });
  job.send(0, 1, 41, data);
  job[0].flush();
  actors::snapshot seen = job[1].take_snapshot();
  while (seen.waiters().empty() || seen.pending.unexpected.empty() || !seen.waits_are_current() ||
         seen.counters.sum("", "sleeps") == 0)
    seen = job[1].take_snapshot();
  const auto awaited = seen.pending.awaited_by(seen.waiters().at(0));
  CHECK((awaited.size() == 1 && awaited[0].peer == 0 && awaited[0].bits == 42));
  CHECK(seen.pending.unexpected.at(0).bits == 41);

  job.finish(job.send(0, 1, 42, data));
  job[0].flush();
  waiter.join();
  const actors::snapshot after = job[1].take_snapshot();
  CHECK(after.waiters().empty());
  CHECK(after.counters.value("call", "waits", "the call") == 1);
  CHECK(after.counters.sum("", "wait_seconds") >=
        after.counters.value("call", "waited_seconds", "the call"));
  CHECK(after.counters.sum("", "wakeups") == after.counters.sum("", "sleeps"));
}

TEST_CASE("mail that waits shows as a mailbox's depth and peak", "[metrics]") {
  actors::kernel notices;
  actors::actor target(notices, "newcomer");
  for (int i = 0; i < 3; ++i) target.push({[](actors::actor&, const void*) {}, {}});
  const auto value = [&](const char* name) {
    return memory::decode_page(notices.counters.capture()).value("actor", name, "newcomer");
  };
  CHECK(value("mailbox_depth") == 3);
  target.knock();
  CHECK(
      (value("mailbox_depth") == 0 && value("mailbox_peak") == 3 && value("mailed_messages") == 3));
}

TEST_CASE("a few timed turns give the busy time of all, even if turns come in a rhythm",
          "[metrics]") {
  const int rhythm = GENERATE(1, 2, 64);
  actors::turn_sampler sampler;
  actors::time_point now(1s);
  actors::duration busy{};
  actors::duration estimate{};
  int timed = 0;
  constexpr int turns = 4'000'000;
  for (int turn = 0; turn < turns; ++turn) {
    const actors::duration length = turn % rhythm == 0 ? 200ns : 50ns;
    if (sampler.is_due()) {
      estimate += sampler.account(now, now + length, false);
      ++timed;
    }
    busy += length;
    now += length + 150ns;
  }
  CHECK(timed < turns / 200);
  CHECK(estimate.count() == Approx(busy.count()).epsilon(0.05));
}

TEST_CASE("the same turns are timed, whichever of them their owner counts", "[metrics]") {
  actors::turn_sampler alone;
  actors::turn_sampler helped;
  std::mt19937 random(7);
  std::uint64_t count = 0;
  actors::time_point now(1s);
  int disagreements = 0;
  for (int turn = 0; turn < 100'000; ++turn, now += 1us) {
    const bool counted = random() % 2 == 0;
    const bool due = counted ? helped.is_due_at(++count) : helped.is_due(count);
    disagreements += due != alone.is_due() ? 1 : 0;
    const std::uint64_t extra = counted ? 0 : random() % 64;
    count += extra;
    helped.skip(extra);
    if (!due) continue;
    for (actors::turn_sampler* each : {&alone, &helped}) each->account(now, now + 100ns, false);
  }
  CHECK(disagreements == 0);
}

} // namespace
} // namespace herald::test
