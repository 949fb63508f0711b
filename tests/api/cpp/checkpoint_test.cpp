#include <filesystem>

#include "tests/api/cpp/ranks.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/data.hpp"

namespace herald::test {
namespace {

/// A job, and a directory whose name all its ranks know.
struct savers : ranks {
  savers() {
    if (world.rank() == 0) REQUIRE(::mkdtemp(directory.data()) != nullptr);
    world.async_broadcast(directory, 0).wait().value();
  }
  savers(const savers&) = delete;
  savers& operator=(const savers&) = delete;
  ~savers() {
    std::error_code ignored;
    if (world.async_barrier().wait() && world.rank() == 0)
      std::filesystem::remove_all(directory, ignored);
  }

  std::string failure_of_checkpoint() const {
    const result<> saved = world.async_checkpoint(directory, ""sv).wait();
    return saved == errc::checkpoint_failed ? saved.error().message() : "no such failure";
  }

  std::string directory = std::filesystem::temp_directory_path() / "herald-waves-XXXXXX";
};

TEST_CASE_METHOD(savers,
                 "a restored job gets its state, and just the messages that were in flight") {
  CHECK_FALSE(world.restore().value());
  const bytes large = noise(1 << 20, 1);
  const std::string state = "state of " + std::to_string(world.rank());
  world.send("received"sv, {.to = next}).value();
  world.receive({.from = previous}).value();
  world.send("first"sv, {.to = next, .tag = 5}).value();
  operation pending = world.async_send(large, {.to = next, .tag = 6});
  if (world.rank() != 0) world.async_checkpoint_notice().wait().value();
  operation saving = world.async_checkpoint(directory, state);
  world.send("later"sv, {.to = next}).value();

  const auto receive_both = [&](const communicator& comm) {
    const message first = comm.receive({.ignore = any_tag}).value();
    CHECK((first.text() == "first" && first.tag() == 5 && first.source() == previous));
    CHECK(std::ranges::equal(comm.receive({.ignore = any_tag}).value(), large));
  };
  receive_both(world);
  CHECK(world.receive({.ignore = any_tag}).value().text() == "later");
  pending.wait().value();
  saving.wait().value();

  const ranks again({{"HERALD_RESTART", directory}});
  CHECK(again.world.restore().value().value_or(message()).text() == state);
  receive_both(again.world);
  CHECK_FALSE(again.world.try_probe({.ignore = any_tag}).value());
  CHECK(again.world.restore() == errc::checkpoint_failed);
}

TEST_CASE_METHOD(savers,
                 "a wave that would lose something fails at all ranks, and the next works") {
  using Catch::Contains;
  const bool is_last = next == 0;
  operation<message> receive;
  if (is_last) receive = world.async_receive();
  CHECK_THAT(failure_of_checkpoint(), Contains("a receive was pending"));
  receive = {};

  receive = world.async_receive({.from = world.rank()});
  world.send("unseen"sv, {.to = world.rank(), .synchronous = true}).value();
  CHECK_THAT(failure_of_checkpoint(), Contains("a receive was pending"));
  CHECK(receive.wait()->text() == "unseen");

  const communicator other = world.async_split(0).wait().value();
  other.send("stray"sv, {.to = next}).value();
  CHECK_THAT(failure_of_checkpoint(), Contains("in flight on another communicator"));
  CHECK(other.receive().value().text() == "stray");

  if (world.size() > 1) {
    std::array word{1};
    if (world.rank() == 0) world.async_broadcast(word, 0).wait().value();
    CHECK_THAT(failure_of_checkpoint(), Contains("between the same collectives"));
    if (world.rank() != 0) world.async_broadcast(word, 0).wait().value();
  }
  for (const bool root_is_early : {true, false}) {
    std::array word{1};
    const bool is_early = (world.rank() == 0) == root_is_early;
    if (world.size() == 1) break;
    if (is_early) other.async_broadcast(word, 0).wait().value();
    operation saving = world.async_checkpoint(directory, ""sv);
    if (!is_early) other.async_broadcast(word, 0).wait().value();
    CHECK_THAT(saving.wait().error().message(), Contains("crossed the cut"));
  }
  other.revoke().value();
  CHECK_THAT(other.async_checkpoint(directory, ""sv).wait().error().message(), Contains("revoked"));
  CHECK(world.async_checkpoint("/dev/null/waves", ""sv).wait() == errc::checkpoint_failed);
  CHECK(world.async_checkpoint(directory, ""sv).wait());
}

TEST_CASE_METHOD(savers, "messages past the budget fail the wave, and still arrive") {
  const ranks frugal({{"HERALD_CHECKPOINT_BUDGET", "1MiB"s}});
  const bytes data = noise(600'000, 1);
  std::array sends{frugal.world.async_send(data, {.to = next}),
                   frugal.world.async_send(data, {.to = next})};
  CHECK_THAT(frugal.world.async_checkpoint(directory, ""sv).wait().error().message(),
             Catch::Contains("HERALD_CHECKPOINT_BUDGET"));
  for (int i = 0; i < 2; ++i) CHECK(std::ranges::equal(frugal.world.receive().value(), data));
  for (operation<>& each : sends) each.wait().value();
}

TEST_CASE_METHOD(savers, "a revocation ends a send that a wave holds back") {
  const communicator other = world.async_split(0).wait().value();
  operation<void> saving;
  if (world.rank() == 0) {
    saving = world.async_checkpoint(directory, ""sv);
    operation send = other.async_send("early"sv, {.to = next, .synchronous = true});
    other.revoke().value();
    CHECK(send.wait() == errc::revoked);
  }
  other.async_agree().wait().value();
  if (world.rank() != 0) saving = world.async_checkpoint(directory, ""sv);
  CHECK(saving.wait());
}

TEST_CASE_METHOD(ranks, "a revoked communicator can still agree and shrink") {
  const communicator comm = world.async_split(0).wait().value();
  operation receive = comm.async_receive();
  meet();
  if (world.rank() == 0) comm.revoke().value();
  CHECK(receive.wait() == errc::revoked);
  CHECK((comm.is_revoked() && !world.is_revoked()));
  const consensus all = comm.async_agree(~(1ULL << (60 - world.rank()))).wait().value();
  CHECK(std::popcount(~all.flags) == world.size());
  CHECK((all.failed.empty() && all.acknowledged));
  CHECK(comm.async_shrink().wait().value().async_barrier().wait());
}

} // namespace
} // namespace herald::test
