// What each rank costs as a job grows, with the default limits.

#include <malloc.h>

#include "actors/protocols/recovery/agreement.hpp"
#include "api/settings/settings.hpp"
#include "tests/simulator/scenarios.hpp"

namespace herald::test::simulator {
namespace {

std::size_t heap_in_use() {
  const struct mallinfo2 heap = ::mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

/// Swaps a message with each neighbour on a ring, and adds up a number.
script iterate(cluster& job, int rank) {
  std::array<transfer, 4> halo;
  for (std::size_t side = 0; side < 2; ++side) {
    const int peer = (rank + (side == 0 ? 1 : job.size() - 1)) % job.size();
    halo[side].receive(job.core_of(rank), job.world_of(rank), peer, 0, 1024);
    halo[2 + side].send(job.core_of(rank), job.world_of(rank), peer, 0, bytes(1024));
  }
  for (const transfer& each : halo) co_await job.settled(each.work);
  head_count count;
  count.start(job.core_of(rank), job.world_of(rank));
  co_await job.settled(count.receipt);
  require(count.sum == job.size(), "a sum is wrong");
}

script agree_on_the_dead(cluster& job, int rank, int dead) {
  actors::agreement call(job.world_of(rank), 0);
  actors::operation receipt;
  job.core_of(rank).start(call, receipt);
  co_await job.settled(receipt);
  require(call.value.failed == std::set{dead}, "a verdict is wrong");
}

} // namespace

void report_scale(int size) {
  actors::protocol_options protocol = config::load({}).values.protocol;
  protocol.keeps_going = true;
  dice luck(0);
  const std::size_t heap_before = heap_in_use();
  cluster job({size, {std::chrono::microseconds(10)}, protocol}, luck);
  const auto ranks = static_cast<std::size_t>(size);
  std::vector<std::size_t> frames_before(ranks);
  const auto report = [&](const char* phase) {
    job.run();
    std::size_t links = 0;
    std::size_t most_links = 0;
    std::size_t frames = 0;
    std::size_t most_frames = 0;
    for (int rank = 0; std::size_t & before : frames_before) {
      const std::size_t total = job.net.frames_from(rank);
      const std::size_t sent = total - std::exchange(before, total);
      links += job.net.links_of(rank);
      most_links = std::max(most_links, job.net.links_of(rank++));
      frames += sent;
      most_frames = std::max(most_frames, sent);
    }
    fmt::print(
        "{:5} ranks, {:10} links {:5.1f} (most {:4}), frames {:5.1f} (most {:4}), {:4} KiB\n", size,
        phase, double(links) / size, most_links, double(frames) / size, most_frames,
        (heap_in_use() - heap_before) / ranks >> 10);
  };
  report("start:");
  for (int rank = 0; rank < size; ++rank) job.add(rank, "iterating", iterate(job, rank));
  report("iteration:");
  const int victim = size / 2;
  job.kill(victim);
  report("death:");
  for (int rank = 0; rank < size; ++rank)
    job.add(rank, "agreeing", agree_on_the_dead(job, rank, victim));
  report("agreement:");
}

} // namespace herald::test::simulator
