// What each rank costs as a job grows, with the default limits and 128 ranks on each host.

#include <malloc.h>

#include <bit>

#include "actors/client/region/region.hpp"
#include "actors/protocols/recovery/agreement.hpp"
#include "api/settings/settings.hpp"
#include "tests/simulator/scenarios.hpp"

#ifdef __SANITIZE_ADDRESS__
extern "C" std::size_t __sanitizer_get_current_allocated_bytes(); // NOLINT: the sanitizer's name.
#endif

namespace herald::test::simulator {
namespace {

constexpr int ranks_per_host = 128;

std::size_t heap_in_use() {
#ifdef __SANITIZE_ADDRESS__
  return __sanitizer_get_current_allocated_bytes();
#else
  const struct mallinfo2 heap = ::mallinfo2();
  return heap.uordblks + heap.hblkhd;
#endif
}

blueprint design_for(int size) {
  actors::protocol_options protocol = config::load({}).values.protocol;
  protocol.keeps_going = true;
  std::vector<int> hosts(static_cast<std::size_t>(size));
  for (int rank = 0; int& each : hosts) each = rank++ / ranks_per_host;
  return {size, {}, protocol, 0, memory::run_list(hosts), true};
}

/// The life of a job that loses a rank.
class large_job {
public:
  explicit large_job(int size)
      : heap_before_(heap_in_use()), job_(design_for(size), luck_), ranks_(std::size_t(size)) {}
  large_job(const large_job&) = delete;
  large_job& operator=(const large_job&) = delete;
  ~large_job() { job_.halt(); }

  /// Returns the bytes that each rank has at the end.
  std::size_t run() {
    report("start", 4, 0);
    each_rank("halo", &large_job::exchange_halos, 0, 48);
    each_rank("allreduce", &large_job::add_up, 8, 0);
    each_rank("window", &large_job::use_a_window, 12, 0);
    job_.add(1, "streaming", stream(1));
    job_.add(0, "streaming", stream(0));
    report("stream", 0, stream_length + 16);
    job_.kill(victim());
    report("death", 8, 0);
    job_.core_of(1).revoke(job_.world_of(1));
    each_rank("revoke", &large_job::await_revocation, 2, 2);
    each_rank("shrink", &large_job::shrink, 10, 0);
    return each_rank("finalize", &large_job::finalize, 10, 0);
  }

private:
  static constexpr std::size_t stream_length = 1000;

  struct rank_state {
    std::size_t frames = 0;
    long word = -1;
    std::unique_ptr<actors::region> window;
    std::optional<actors::communicator> shrunk;
  };

  int victim() const { return job_.size() / 2; }
  int after(int rank, int distance) const { return (rank + distance + job_.size()) % job_.size(); }
  rank_state& state_of(int rank) { return ranks_[static_cast<std::size_t>(rank)]; }

  /// With its six neighbours in a grid of three dimensions.
  script exchange_halos(int rank) {
    constexpr std::array distances{1, -1, 6, -6, 36, -36};
    std::array<transfer, 2 * distances.size()> faces;
    for (std::size_t side = 0; side < distances.size(); ++side) {
      const int peer = after(rank, distances[side]);
      faces[2 * side].receive(job_.core_of(rank), job_.world_of(rank), peer, 0, 1024);
      faces[2 * side + 1].send(job_.core_of(rank), job_.world_of(rank), peer, 0, bytes(1024));
    }
    for (const transfer& each : faces) {
      co_await job_.settled(each.work);
      require(each.work.result == outcome::success, "a halo is lost");
    }
  }

  script add_up(int rank) {
    head_count count;
    count.start(job_.core_of(rank), job_.world_of(rank));
    co_await job_.settled(count.receipt);
    require(count.sum == job_.size(), "a sum is wrong");
  }

  /// Each puts its rank into a part on the next host, between two fences.
  script use_a_window(int rank) {
    rank_state& own = state_of(rank);
    own.window = std::make_unique<actors::region>(
        job_.core_of(rank), job_.world_of(rank),
        actors::part_options{.from = actors::part_options::source::registered,
                             .data = reinterpret_cast<std::byte*>(&own.word),
                             .bytes = sizeof own.word});
    actors::operation receipt;
    job_.core_of(rank).start(own.window->introductions(), receipt);
    co_await job_.settled(receipt);
    require(!own.window->open("window"), "a window is not made");

    const long word = rank;
    own.window->launch({actors::verb::put,
                        after(rank, ranks_per_host),
                        {0, sizeof word},
                        memory::buffer::of(&word, sizeof word)});
    actors::schedule barrier;
    barrier.begin(own.window->comm());
    actors::collective::barrier(barrier);
    actors::access_fault fault;
    own.window->flush_then(barrier, receipt, fault);
    co_await job_.settled(receipt);
    require(!fault && own.word == after(rank, -ranks_per_host), "a put is lost");
  }

  /// Its credit must not depend on the job's size.
  script stream(int rank) {
    for (std::size_t left = stream_length / 100; left != 0; --left) {
      std::deque<transfer> batch(100);
      for (transfer& each : batch) {
        rank == 0 ? each.receive(job_.core_of(0), job_.world_of(0), 1, 0, 32)
                  : each.send(job_.core_of(1), job_.world_of(1), 0, 0, bytes(32));
      }
      for (const transfer& each : batch) co_await job_.settled(each.work);
    }
  }

  script await_revocation(int rank) {
    const actors::core& core = job_.core_of(rank);
    require(core.failed().size() == 1, "rank {} has not heard of the death", rank);
    co_await until([&] { return core.is_revoked(job_.world_of(rank)); });
  }

  script shrink(int rank) {
    actors::core& core = job_.core_of(rank);
    actors::agreement call(job_.world_of(rank), 0, core.new_context());
    actors::operation receipt;
    core.start(call, receipt);
    co_await job_.settled(receipt);
    require(call.value.failed == std::set{victim()}, "a verdict is wrong");
    state_of(rank).shrunk = core.establish(
        {call.survivors(0, job_.size()), call.place_among_survivors(0), call.value.context}, "");
  }

  script finalize(int rank) {
    actors::core& core = job_.core_of(rank);
    actors::agreement call(core.world_for_finalizing(), 0);
    actors::operation receipt;
    core.start(call, receipt);
    co_await job_.settled(receipt);
  }

  std::size_t each_rank(const char* phase, script (large_job::*program)(int),
                        std::size_t per_doubling, std::size_t fixed) {
    for (int rank = 0; rank < job_.size(); ++rank) job_.add(rank, phase, (this->*program)(rank));
    return report(phase, per_doubling, fixed);
  }

  /// No rank may handle more frames than so many for each doubling of the job, and a fixed number.
  std::size_t report(const char* phase, std::size_t per_doubling, std::size_t fixed) {
    job_.run();
    std::size_t most_links = 0;
    std::size_t frames = 0;
    std::size_t most_frames = 0;
    for (int rank = 0; rank < job_.size(); ++rank) {
      const std::size_t total = job_.net.frames_of(rank);
      const std::size_t handled = total - std::exchange(state_of(rank).frames, total);
      frames += handled;
      most_frames = std::max(most_frames, handled);
      if (rank != victim()) most_links = std::max(most_links, job_.net.links_of(rank));
    }
    const std::size_t bytes = (heap_in_use() - heap_before_) / ranks_.size();
    fmt::print("{:6} ranks, {:9}  frames {:6.1f} (most {:4}), most links {:3}, {:6.1f} KiB\n",
               job_.size(), phase, double(frames) / job_.size(), most_frames, most_links,
               double(bytes) / 1024);
    std::fflush(stdout);
    const auto doublings = static_cast<std::size_t>(std::bit_width(ranks_.size() - 1));
    require(most_frames <= per_doubling * doublings + fixed, "a rank handles too many frames");
    require(most_links <= 3 * doublings + 16, "a rank has too many links");
    return bytes;
  }

  const std::size_t heap_before_;
  dice luck_{0};
  cluster job_;
  std::vector<rank_state> ranks_;
};

} // namespace

void run_at_scale(std::span<const int> sizes) {
  constexpr std::size_t bytes_per_doubling = 16 << 10;
  std::size_t first_bytes = 0;
  for (const int size : sizes) {
    require(size >= 2 * ranks_per_host, "a job has at least two hosts");
    const std::size_t bytes = large_job(size).run();
    if (first_bytes == 0) first_bytes = bytes;
    const auto doublings = static_cast<std::size_t>(std::bit_width(unsigned(size / sizes[0])) - 1);
    require(bytes <= first_bytes + bytes_per_doubling * doublings, "a rank holds too much");
  }
}

} // namespace herald::test::simulator
