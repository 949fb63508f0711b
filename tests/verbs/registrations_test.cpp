// What is registered, for how long, and what happens when its pages change.

#include <sys/wait.h>

#include "memory/os/mapping.hpp"
#include "tests/support/shell.hpp"
#include "tests/verbs/verbs_job.hpp"

namespace herald::test {
namespace {

constexpr std::size_t span_bytes = 512 << 10;

/// What the kernel keeps for processes, such as each "mr" or "qp". This is the only one in the
/// guest.
std::string kernel_list(const std::string& kind) {
  return shell("rdma resource show " + kind + " | grep ' pid '").out;
}

/// The child keeps its share of the pages while `meanwhile` writes to them.
void with_forked_child(const std::function<void()>& meanwhile) {
  const pid_t child = ::fork();
  if (child == 0) {
    ::alarm(60);
    ::pause();
  }
  meanwhile();
  ::kill(child, SIGKILL);
  ::waitpid(child, nullptr, 0);
}

/// Sends from `place` and receives into it.
void use_both_ways(verbs_job& job, std::byte* place, std::size_t seed) {
  bytes other(span_bytes);
  std::ranges::copy(noise(span_bytes, seed), place);
  job.pass({place, span_bytes}, {other.data(), span_bytes});
  REQUIRE((other == noise(span_bytes, seed)));
  other = noise(span_bytes, ~seed);
  job.pass({other.data(), span_bytes}, {place, span_bytes});
  REQUIRE(std::equal(other.begin(), other.end(), place));
}

TEST_CASE("an address whose pages have changed is never served from the old ones", "[.verbs]") {
  verbs_job job(2, {{"HERALD_LARGE_PATH", GENERATE("pull", "push")}});
  const memory::mapping pages(span_bytes);
  std::byte* place = pages.data();
  const auto fresh = [](void* at, int flags) {
    return ::mmap(at, span_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1,
                  0);
  };
  use_both_ways(job, place, 1);

  REQUIRE(::munmap(place, span_bytes) == 0);
  REQUIRE(fresh(place, MAP_FIXED_NOREPLACE) == place);
  use_both_ways(job, place, 2);

  REQUIRE(::mremap(fresh(nullptr, MAP_POPULATE), span_bytes, span_bytes,
                   MREMAP_MAYMOVE | MREMAP_FIXED, place) == place);
  use_both_ways(job, place, 3);

  REQUIRE(::madvise(place, span_bytes, MADV_DONTNEED) == 0);
  use_both_ways(job, place, 4);

  with_forked_child([&] { use_both_ways(job, place, 5); });
  CHECK(verbs_count("registration_cache_hits") == 0);
  CHECK(verbs_count("staged_out_bytes") == 0);
}

TEST_CASE("Herald's own memory stays registered until it is freed", "[.verbs]") {
  verbs_job job(2, {{"HERALD_VERBS_RAILS", "1"}});
  for (std::size_t round = 0; round < 2; ++round) {
    {
      const memory::shared_heap::span one = job[0].heap()->allocate(span_bytes);
      const memory::shared_heap::span other = job[1].heap()->allocate(span_bytes);
      const auto pass = [&](std::size_t seed) {
        std::ranges::copy(noise(span_bytes, seed), one.data());
        job.pass({one.data(), span_bytes}, {other.data(), span_bytes});
        REQUIRE(std::ranges::equal(noise(span_bytes, seed), std::span(other.data(), span_bytes)));
      };
      pass(1);
      const growth registrations("registrations");
      for (std::byte* each : {one.data(), other.data()})
        REQUIRE(::madvise(each, span_bytes, MADV_DONTNEED) == 0);
      pass(2);
      with_forked_child([&] { pass(3); });
      CHECK(registrations() == 0);
      CHECK(verbs_count("staged_out_bytes") == 0);
      CHECK(verbs_count("registered_bytes") == 2 * span_bytes);
    }
    CHECK(verbs_count("registered_bytes") == 0);
  }
}

TEST_CASE("no more stays registered than the setting allows", "[.verbs]") {
  verbs_job job(2, {{"HERALD_VERBS_RAILS", "1"}, {"HERALD_VERBS_CACHE", "1MiB"}});
  std::deque<memory::shared_heap::span> spans;
  for (std::size_t round = 0; round < 4; ++round)
    use_both_ways(job, spans.emplace_back(job[1].heap()->allocate(span_bytes)).data(), round);
  CHECK(verbs_count("registered_bytes") == 2 * span_bytes);
}

TEST_CASE("a send's own bytes are open to its peer, and only until it ends", "[.verbs]") {
  verbs_job job;
  bytes data(3 * span_bytes);
  bytes into(span_bytes + 1);
  const std::string open = "mrlen " + std::to_string(into.size()) + " ";
  for (const bool is_cancelled : {false, true}) {
    operation& send = job.start(action::send, {data.data() + 5, into.size()});
    job.catch_up(0, 1);
    CHECK_THAT(kernel_list("mr"), Catch::Contains(open));
    if (is_cancelled) {
      job[0].cancel(send);
    } else {
      job.finish(job.start(action::receive, {into.data(), into.size()}));
    }
    CHECK(job.finish(send) == (is_cancelled ? outcome::cancelled : outcome::success));
    CHECK_THAT(kernel_list("mr"), !Catch::Contains(open));
  }
}

/// The kernel refuses to destroy an object that another still uses, and a leaked one keeps its
/// device open.
TEST_CASE("a runtime that ends gives everything back, even in the middle of transfers",
          "[.verbs]") {
  bytes data(8 * span_bytes);
  bytes into(data.size());
  {
    verbs_job job(2, {{"HERALD_PROGRESS", EACH_MODE}});
    CHECK_THAT(kernel_list("qp"), Catch::Contains("RTS"));
    job.send(0, 1, 1, data);
    job.send(1, 0, 2, data);
    job.finish(job.look(1, 0, 1, action::probe));
    job.receive(1, 0, 1, into);
  }
  for (const char* kind : {"qp", "cq", "mr", "srq", "pd", "ctx"}) CHECK(kernel_list(kind).empty());
}

} // namespace
} // namespace herald::test
