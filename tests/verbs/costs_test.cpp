// What a message costs in work requests, completions, copies and registrations. Unlike times, these
// carry over to hardware. docs/internals/rdma.md has them as a table.

#include "tests/verbs/verbs_job.hpp"

namespace herald::test {
namespace {

constexpr std::size_t mebibyte = 1 << 20;

TEST_CASE("a small send is one work request, and few ask for a completion", "[.verbs]") {
  const std::size_t size = GENERATE(0U, 8U, 232U, 233U, 8168U);
  CAPTURE(size);
  verbs_job job;
  const growth requests("work_requests");
  const growth completions("send_completions");
  const growth arrivals("receive_completions");
  const growth acknowledgements("acknowledgements");
  const growth staged("staged_out_bytes");
  constexpr std::size_t count = 128;
  for (std::size_t i = 0; i < count; ++i) job.pass(size);
  const bool is_inline = size <= 232;
  const std::size_t credits = local_job::count("0", "sent_control_frames", "peer");
  CHECK(credits <= count * size / (128 << 10));
  job[0].poll();
  CHECK(acknowledgements() <= count / 32);
  CHECK(requests() == count + credits + acknowledgements());
  CHECK(arrivals() == requests());
  CHECK(completions() <= count / (is_inline ? 32 : 16));
  CHECK(staged() == (is_inline ? 0 : count * size));
  CHECK(verbs_count("registrations") == 0);
}

TEST_CASE("each path for large messages moves them in its own way", "[.verbs]") {
  using row = std::tuple<std::string, std::size_t, std::size_t, std::size_t, std::size_t>;
  const auto [path, pulled, pushed, registered, requested] =
      GENERATE(row{"auto", mebibyte, 0, 2, 3}, row{"pull", mebibyte, 0, 2, 3},
               row{"push", 0, mebibyte, 2, 4}, row{"stream", 0, 0, 0, 131});
  CAPTURE(path);
  verbs_job job(2, {{"HERALD_LARGE_PATH", path}, {"HERALD_VERBS_RAILS", "1"}});
  job.pass(mebibyte); // The first copy makes its queue pairs.
  const growth requests("work_requests");
  const growth nudges("nudges");
  const growth acknowledgements("acknowledgements");
  const growth completions("send_completions");
  job.pass(mebibyte);
  CHECK(completions() <= (path == "stream" ? 131 / 16 + 8 : 1));
  CHECK(verbs_count("pulled_bytes") == 2 * pulled);
  CHECK(verbs_count("pushed_bytes") == 2 * pushed);
  CHECK(verbs_count("staged_out_bytes") == 2 * (mebibyte - pulled - pushed));
  CHECK(verbs_count("registrations") == 2 * registered);
  CHECK(verbs_count("registered_bytes") == 0);
  CHECK(verbs_count("striped_bytes") == 0);
  // A stream also asks for a completion whenever it has to wait for buffers.
  CHECK(requests() - nudges() - acknowledgements() >= requested);
  CHECK(requests() - nudges() - acknowledgements() <= requested + (path == "stream" ? 8 : 0));
}

TEST_CASE("a long message is registered piece by piece while it moves", "[.verbs]") {
  verbs_job job(2, {{"HERALD_PROGRESS", "auto"}, {"HERALD_VERBS_RAILS", "1"}});
  bytes data = noise(21 * mebibyte + 5, 1);
  for (const std::size_t room : {data.size(), 8 * mebibyte}) {
    bytes into(room);
    const growth pushed("pushed_bytes");
    const operation& sending = job.start(action::send, {data.data(), data.size()});
    CHECK(verbs_count("registered_bytes") == 0);
    const operation& receiving = job.start(action::receive, {into.data(), room});
    std::uint64_t most = 0;
    job.run_until([&] {
      most = std::max(most, verbs_count("registered_bytes"));
      return sending.settled() && receiving.settled();
    });
    CHECK(std::equal(into.begin(), into.end(), data.begin()));
    CHECK(pushed() == room);
    CHECK(most <= (2 * 4 + 2) * mebibyte);
  }
}

TEST_CASE("scattered data goes through the registered buffers", "[.verbs]") {
  verbs_job job;
  const auto every_other_word = memory::layout::repeat(memory::layout::plain(8), mebibyte / 8, 16);
  bytes data = noise(mebibyte, 1);
  bytes wide(2 * mebibyte);
  bytes back(mebibyte);
  const memory::buffer scattered{wide.data(), mebibyte, &every_other_word};
  job.pass({data.data(), mebibyte}, scattered);
  job.pass(scattered, {back.data(), mebibyte});
  CHECK((back == data));
  CHECK(verbs_count("staged_out_bytes") == 2 * mebibyte);
  CHECK(verbs_count("registered_bytes") == 0);
}

TEST_CASE("large messages are striped over both rails, and match in order", "[.verbs]") {
  verbs_job job(2, {{"HERALD_LARGE_PATH", GENERATE("pull", "push")}});
  const std::array<std::size_t, 5> sizes{9 * mebibyte + 1, 8, mebibyte, 70'000, 300'001};
  std::deque<bytes> sent;
  std::deque<bytes> received;
  std::vector<const operation*> all;
  for (const std::size_t size : sizes) {
    all.push_back(&job.send(0, 1, 1, sent.emplace_back(noise(size, size))));
    all.push_back(&job.receive(1, 0, 1, received.emplace_back(size)));
  }
  for (const operation* each : all) REQUIRE(job.finish(*each) == outcome::success);
  CHECK((received == sent));
  const std::size_t striped = sizes[0] + sizes[2] + sizes[4];
  CHECK(static_cast<double>(verbs_count("striped_bytes")) == Approx(striped / 2).epsilon(0.01));
}

TEST_CASE("links form on demand, and add nothing to a rank's buffers", "[.verbs]") {
  constexpr int size = 6;
  verbs_job job(size, {{"HERALD_PROGRESS", "auto"}});
  const growth buffers("buffer_bytes");
  constexpr std::uint64_t per_link = 2;
  CHECK(verbs_count("queue_pairs") == per_link);
  for (int one = 0; one < size; ++one) {
    for (int other = 0; other < one; ++other) job.catch_up(one, other);
  }
  CHECK(verbs_count("queue_pairs") == per_link * size * (size - 1) / 2);
  CHECK(buffers() == 0);
  const growth for_copies("queue_pairs");
  job.pass(mebibyte);
  CHECK(for_copies() == 4); // Each side has one on each rail.
}

TEST_CASE("past the budget of queue pairs, large messages stream", "[.verbs]") {
  verbs_job job(3, {{"HERALD_VERBS_QUEUE_PAIRS", "4"}, {"HERALD_VERBS_RAILS", "1"}});
  job.pass(mebibyte);
  const bytes data = noise(mebibyte, 1);
  bytes into(mebibyte);
  for (const int at : {0, 2}) { // First the reader has no room, and then its peer.
    job.send(2 - at, at, 1, data);
    REQUIRE(job.finish(job.receive(at, 2 - at, 1, into)) == outcome::success);
    CHECK((into == data));
  }
  CHECK(verbs_count("pulled_bytes") == mebibyte);
}

TEST_CASE("senders stay within their windows at a receiver that takes nothing", "[.verbs]") {
  verbs_job job(3);
  job.catch_up(0, 2);
  const std::size_t size = GENERATE(8U, 300U);
  constexpr std::size_t count = 700;
  const growth requests("work_requests");
  std::deque<bytes> data;
  for (std::size_t i = 0; i < count; ++i) {
    data.push_back(noise(size, i));
    for (const int from : {1, 2}) {
      job.send(from, 0, 1, data.back());
      job[from].poll();
    }
  }
  CHECK(requests() <= 2UL * (64 + 4)); // A few ask for a completion, or wake the receiver.
  bytes into(size);
  for (const bytes& each : data) {
    for (const int from : {1, 2}) {
      REQUIRE(job.finish(job.receive(0, from, 1, into)) == outcome::success);
      REQUIRE((into == each));
    }
  }
  CHECK(verbs_count("refills") > 0);
  CHECK(verbs_count("failed_completions") == 0);
}

} // namespace
} // namespace herald::test
