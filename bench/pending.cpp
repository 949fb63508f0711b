// pending: the resident memory of 100,000 pending receives, each with a tag and a callback of its
// own, and the time to start one.

#include <unistd.h>

#include <fstream>

#include <herald/herald.hpp>

#include "samples.hpp"

namespace {

constexpr std::uint64_t count = 100'000;

double resident_bytes() {
  double pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * static_cast<double>(::getpagesize());
}

} // namespace

int main() {
  const herald::runtime runtime = herald::runtime::start().value();
  const herald::communicator world = runtime.world();
  herald::completion_queue queue = herald::completion_queue::open(world).value();
  const auto send = [&](std::uint64_t tag) {
    world.send(std::array{tag}, {.to = world.rank(), .tag = tag}).value();
  };

  std::uint64_t correct = 0;
  bench::samples times;
  const double before = resident_bytes();
  for (std::uint64_t tag = 0; tag < count; ++tag) {
    const bench::clock::time_point start = bench::clock::now();
    world.async_receive({.tag = tag})
        .then(queue, [&, tag](const herald::result<herald::message>& got) {
          correct += got->as<std::uint64_t>()[0] == tag ? 1 : 0;
        });
    times.add(bench::clock::now() - start);
  }
  send(count - 1); // Its receive is the last, so all of them move into the hash table.
  queue.run_until([&] { return correct != 0; });
  const double each = (resident_bytes() - before) / count - sizeof(bench::clock::duration);

  for (std::uint64_t tag = 0; tag < count - 1; ++tag) send(tag);
  queue.run();
  std::printf("%.0f bytes for each pending receive; starting one: p50 %.3f us, p99 %.3f us\n", each,
              times.percentile(0.5), times.percentile(0.99));
  return correct == count ? 0 : 1;
}
