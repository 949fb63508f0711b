// The ways to move 32 MiB from one process to another, each on its own core, with no Herald above.
// Each figure is the median of 15 runs, taken in turn.

#include <fcntl.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <chrono>
#include <functional>
#include <vector>

#include <fmt/core.h>

#include "memory/machine/topology.hpp"
#include "memory/shared/segment.hpp"
#include "transport/shm/ring.hpp"

namespace {

using namespace herald;
using memory::checked;

constexpr std::size_t total_bytes = 32 << 20;

struct shared {
  transport::shm::ring ring;
  std::array<std::atomic<long>, 2> arrivals;
};

/// Both processes hold one of these, at the same addresses.
struct side {
  void meet() const {
    const long mine = ++page->arrivals[sends ? 0 : 1];
    while (page->arrivals[sends ? 1 : 0] < mine) memory::relax();
  }

  void pipelined() {
    for (std::size_t done = 0; done < total_bytes;) {
      if (sends) {
        done +=
            writer.write({}, {data.data(), total_bytes}, done, transport::urgency::relaxed).bytes;
      } else if (reader.has_frame()) {
        reader.read([&](const auto& /*header*/, std::span<const std::byte> part) {
          memory::copy_past_cache(&data[done], part.data(), part.size());
          done += part.size();
          return true;
        });
        reader.return_room();
      }
    }
  }

  void cross_memory(bool both_copy) {
    const std::size_t bytes = both_copy ? total_bytes / 2 : total_bytes;
    const iovec part{data.data() + (sends ? bytes : 0), bytes};
    if (!sends) checked(::process_vm_readv(other, &part, 1, &part, 1, 0), "process_vm_readv");
    if (sends && both_copy)
      checked(::process_vm_writev(other, &part, 1, &part, 1, 0), "process_vm_writev");
  }

  void spliced() {
    for (std::size_t done = 0; done < total_bytes;) {
      const iovec rest{&data[done], total_bytes - done};
      done += static_cast<std::size_t>(checked(
          sends ? ::vmsplice(pipe[1], &rest, 1, 0) : ::readv(pipe[0], &rest, 1), "vmsplice"));
    }
  }

  memory::segment memory = memory::segment::create("bench", sizeof(shared), sizeof(shared));
  shared* page = reinterpret_cast<shared*>(memory.data());
  transport::shm::block_pool no_blocks{};
  transport::shm::ring_writer writer{page->ring, sizeof page->ring, no_blocks};
  transport::shm::ring_reader reader{page->ring, sizeof page->ring, no_blocks};
  std::vector<std::byte> data;
  std::array<int, 2> pipe{};
  pid_t other = ::getpid();
  bool sends = false;
};

} // namespace

int main() {
  const std::vector<memory::cpu_set> cores =
      memory::share_between(memory::topology().parts(memory::part::core), 2);
  if (cores.empty()) return std::puts("copy_paths needs 2 cores");
  side self;
  self.data.reserve(total_bytes);
  checked(::pipe(self.pipe.data()), "pipe");
  ::fcntl(self.pipe[1], F_SETPIPE_SZ, 1 << 20);
  if (const pid_t child = checked(::fork(), "fork"); child != 0) {
    self.other = child;
    self.sends = true;
  }
  cores[self.sends ? 0 : 1].bind_this_thread();
  self.data.resize(total_bytes);

  struct path {
    const char* name;
    std::function<void()> run;
    std::vector<double> rates;
  };
  std::vector<path> paths{{"pipelined copies through a ring", [&] { self.pipelined(); }, {}},
                          {"cross-memory attach, one side", [&] { self.cross_memory(false); }, {}},
                          {"cross-memory attach, both sides", [&] { self.cross_memory(true); }, {}},
                          {"vmsplice", [&] { self.spliced(); }, {}}};
  for (int round = 0; round < 15; ++round) {
    for (path& each : paths) {
      self.meet();
      const auto start = std::chrono::steady_clock::now();
      each.run();
      self.meet();
      const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
      each.rates.push_back(1e-9 * total_bytes / took.count());
    }
  }
  if (!self.sends) return 0;
  ::wait(nullptr);
  for (path& each : paths) {
    std::ranges::sort(each.rates);
    fmt::print("{:<34}{:5.1f} GB/s\n", each.name, each.rates[each.rates.size() / 2]);
  }
}
