// mpiexec -n 2 styles: the round trip of 8 bytes in each style of completion.
//
// The styles take turns in short bursts, so that all see the same states of the machine.

#include <poll.h>

#include <herald/herald.hpp>

#include "samples.hpp"

namespace {

constexpr int bursts = 200;
constexpr int trips_per_burst = 2000;

/// One side of a burst. Rank 0 serves, and times from each send to the next.
class player {
public:
  player(const herald::communicator& world, herald::completion_queue& queue, bench::samples& times)
      : world_(world), queue_(queue), times_(times), other_{.to = 1 - world.rank()} {}

  void blocking() {
    if (world_.rank() == 0) world_.send(ball_, other_).value();
    while (trips_ < trips_per_burst) {
      world_.receive(ball_).value();
      if (returns_ball()) world_.send(ball_, other_).value();
      note_trip();
    }
  }

  void callbacks() {
    if (world_.rank() == 0) send_with_callback();
    receive_with_callback();
    run_loop();
  }

  void coroutine() {
    queue_.spawn(play());
    run_loop();
  }

private:
  bool returns_ball() const { return world_.rank() == 1 || trips_ + 1 < trips_per_burst; }

  void note_trip() {
    const bench::clock::time_point now = bench::clock::now();
    if (trips_++ != 0) times_.add(now - last_);
    last_ = now;
  }

  void run_loop() {
    for (pollfd entry{queue_.fd(), POLLIN, 0}; !queue_.idle();) {
      ::poll(&entry, 1, -1);
      while (queue_.poll() != 0) {
      }
    }
  }

  void send_with_callback() {
    world_.async_send(out_, other_).then(queue_, [](const auto& sent) { sent.value(); });
  }

  void receive_with_callback() {
    world_.async_receive(ball_).then(queue_, [this](const auto& received) {
      received.value();
      if (returns_ball()) send_with_callback();
      note_trip();
      if (trips_ < trips_per_burst) receive_with_callback();
    });
  }

  herald::task<> play() {
    if (world_.rank() == 0) (co_await world_.async_send(ball_, other_)).value();
    while (trips_ < trips_per_burst) {
      (co_await world_.async_receive(ball_)).value();
      if (returns_ball()) (co_await world_.async_send(ball_, other_)).value();
      note_trip();
    }
  }

  const herald::communicator& world_;
  herald::completion_queue& queue_;
  bench::samples& times_;
  herald::destination other_;
  std::array<double, 1> ball_{};
  std::array<double, 1> out_{};
  int trips_ = 0;
  bench::clock::time_point last_;
};

} // namespace

int main() {
  const herald::runtime runtime = herald::runtime::start().value();
  const herald::communicator world = runtime.world();
  if (world.size() != 2) return std::fputs("styles needs 2 ranks\n", stderr), 2;
  herald::completion_queue queue = herald::completion_queue::open(world).value();
  bench::samples blocking;
  bench::samples callbacks;
  bench::samples coroutine;
  for (int burst = 0; burst < bursts; ++burst) {
    player(world, queue, blocking).blocking();
    player(world, queue, callbacks).callbacks();
    player(world, queue, coroutine).coroutine();
  }
  if (world.rank() != 0) return 0;
  blocking.print("blocking", blocking);
  callbacks.print("callbacks", blocking);
  coroutine.print("co_await", blocking);
}
