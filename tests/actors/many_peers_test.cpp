// More peers on one host than there are rings.

#include <filesystem>
#include <thread>

#include "tests/support/catch.hpp"
#include "tests/support/local_job.hpp"

namespace herald::test {
namespace many_peers_tests {

std::size_t descriptors() {
  return static_cast<std::size_t>(
      std::ranges::distance(std::filesystem::directory_iterator("/proc/self/fd")));
}

/// Each rank sends to the others, and these check the order and the bytes.
class traffic {
public:
  traffic(unsigned size, const config::text_map& settings) : job(size, settings) {}

  void send(int from, int to, std::size_t size) {
    const bytes& data = data_.emplace_back(noise(size, data_.size()));
    under_way_.push_back({from, to, &data, &job.send(from, to, 0, data)});
  }

  void finish() {
    std::vector<std::pair<const operation*, const bytes*>> receives;
    for (const message& each : under_way_) {
      bytes& into = data_.emplace_back(each.data->size());
      receives.emplace_back(&job.receive(each.to, each.from, 0, into), &into);
    }
    std::size_t wrong = 0;
    for (std::size_t i = 0; i < under_way_.size(); ++i) {
      wrong += job.finish(*receives[i].first) != outcome::success ||
               job.finish(*under_way_[i].sent) != outcome::success ||
               *receives[i].second != *under_way_[i].data;
    }
    REQUIRE(wrong == 0);
    under_way_.clear();
    data_.clear();
  }

private:
  struct message {
    int from;
    int to;
    const bytes* data;
    const operation* sent;
  };

  std::deque<bytes> data_;
  std::vector<message> under_way_;

public:
  local_job job;
};

TEST_CASE("order holds while links move between sockets, the inbox and rings", "[many_peers]") {
  constexpr std::size_t size = 20;
  const std::string mode = EACH_MODE;
  CAPTURE(mode);
  dice random(static_cast<unsigned>(mode.size()));
  traffic all(size, {{"HERALD_PROGRESS", mode}});
  const auto any_rank = [&] { return static_cast<int>(random.below(size)); };
  for (int phase = 0; phase < 24; ++phase) { // In each, rank 0 has other favourites.
    const std::array favourites{any_rank(), any_rank(), any_rank()};
    for (int i = 0; i < 1500; ++i) {
      const int other = random.one_in(4) ? any_rank() : favourites[random.below(3)];
      const std::size_t bytes = random.below(random.one_in(50) ? 100'000 : 100);
      random.one_in(2) ? all.send(0, other, bytes) : all.send(other, 0, bytes);
      if (random.one_in(20)) all.job[any_rank()].poll();
    }
    all.finish();
  }
  // A ring that holds a frame is not closed, so all but one rank are quiet for that.
  for (int other = 1; std::cmp_less(other, size); ++other) {
    for (int burst = 0; burst < 8; ++burst) {
      for (int i = 0; i < 100; ++i) all.send(other, 0, 4096);
      all.finish();
    }
  }
  for (const char* way : {"frames_by_socket", "frames_by_inbox", "rings_left", "rings_closed"}) {
    CAPTURE(way);
    CHECK(local_job::count("shm", way) != 0);
  }
}

TEST_CASE("a writer that sleeps on a full inbox is woken", "[many_peers]") {
  constexpr int size = 14;
  local_job job(size, {{"HERALD_PROGRESS", "manual"}, {"HERALD_SPIN", "0"}});
  const bytes large = noise(60'000, 1);
  bytes into(large.size());
  for (int round = 0; round < 2; ++round) { // The first ten get the rings.
    for (int other = 1; other < size; ++other) {
      job.send(0, other, 0, large);
      job.finish(job.receive(other, 0, 0, into));
    }
  }
  for (int other = 1; other <= 10; ++other) { // And they stay busier.
    for (int i = 0; i < 20; ++i) {
      job.send(0, other, 0, large);
      job.finish(job.receive(other, 0, 0, into));
    }
  }
  const std::uint64_t before = local_job::count("shm", "frames_by_inbox");
  const operation* last = nullptr;
  for (int i = 0; i < 20; ++i) last = &job.send(0, size - 1, 0, large);
  std::jthread writer([&] { job[0].wait_for("send", *last); });
  for (int i = 0; i < 20; ++i) {
    job[size - 1].wait_for("receive", job.receive(size - 1, 0, 0, into));
    REQUIRE(into == large);
  }
  writer.join();
  CHECK(local_job::count("shm", "frames_by_inbox") - before > 320);
}

TEST_CASE("a local peer takes one descriptor, even if both sides dial at once", "[many_peers]") {
  constexpr int size = 24;
  traffic all(size, {{"HERALD_PROGRESS", "manual"}});
  const std::size_t before = descriptors();
  for (int round = 0; round < 3; ++round) {
    for (int from = 0; from < size; ++from) {
      for (int to = 0; to < size; ++to) all.send(from, to, 16 << 10);
    }
    all.finish();
  }
  constexpr std::size_t fixed = 3; // The inbox, and the processes of two ranks.
  CHECK(descriptors() - before <= size * (size - 1 + fixed));
}

TEST_CASE("credit goes to the sender that is active, however many have been", "[many_peers]") {
  constexpr int size = 16;
  constexpr std::size_t messages = 1000;
  const bytes data(800);
  traffic all(size, {{"HERALD_PROGRESS", "manual"}, {"HERALD_UNEXPECTED_BUDGET", "1MiB"}});
  const auto grants_to = [&](int sender) {
    return all.job[0].take_snapshot().counters.value("peer", "sent_control_frames",
                                                     std::to_string(sender));
  };
  bytes into(data.size());
  for (int sender = 1; sender < size; ++sender) {
    for (std::size_t i = 0; i < messages; ++i) {
      all.job.send(sender, 0, 0, data);
      all.job.finish(all.job.receive(0, sender, 0, into));
    }
    // A quarter of the budget, split among all ranks, would last for 16 messages.
    CHECK(grants_to(sender) < messages / 30);
  }
  // The idle ones have not kept their windows, so half of the budget is free for messages.
  const operation* last = nullptr;
  for (int i = 0; i < 400; ++i) last = &all.job.send(1, 0, 1, data);
  all.job.catch_up(1, 0);
  CHECK(last->settled());
}

} // namespace many_peers_tests
} // namespace herald::test
