// mpiexec -n 2 beside_tcp: the round trip of 8 bytes through shared memory, with and without an
// open TCP connection in each rank. The two take turns.

#include <herald/herald.hpp>

#include "samples.hpp"

namespace {

constexpr int bursts = 60;
constexpr int trips_per_burst = 50'000;

void ping_pong(const herald::communicator& world, bench::samples& times) {
  const herald::destination other{.to = 1 - world.rank()};
  std::array<double, 1> ball{};
  for (int trip = 0; trip < trips_per_burst; ++trip) {
    const bench::clock::time_point start = bench::clock::now();
    if (world.rank() == 0) world.send(ball, other).value();
    world.receive(ball).value();
    if (world.rank() == 1) world.send(ball, other).value();
    times.add(bench::clock::now() - start);
  }
}

} // namespace

int main() {
  const herald::runtime runtime = herald::runtime::start().value();
  const herald::runtime outsider = herald::runtime::start({{"HERALD_TRANSPORTS", "tcp"}}).value();
  const herald::communicator world = runtime.world();
  if (world.size() != 2) return std::fputs("beside_tcp needs 2 ranks\n", stderr), 2;
  const herald::endpoint listener =
      runtime.listen("127.0.0.1:0", {.key = "a key for a benchmark"}).value();
  bench::samples alone;
  bench::samples beside;
  for (int burst = 0; burst < bursts; ++burst) {
    ping_pong(world, alone);
    const herald::endpoint client =
        outsider.connect(listener.address(), {.key = "a key for a benchmark"}).value();
    client.peers().send(std::array{burst}, {.to = 0}).value();
    listener.peers().receive().value();
    ping_pong(world, beside);
  }
  if (world.rank() != 0) return 0;
  alone.print("no connection", alone);
  beside.print("one open connection", alone);
}
