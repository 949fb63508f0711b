// Herald in a plain epoll loop, with callbacks.

#include <sys/epoll.h>
#include <sys/timerfd.h>

#include "scenario.hpp"

namespace {

void await_reading(const herald::communicator& world, herald::completion_queue& queue,
                   scenario::tally& seen) {
  if (seen.readings == seen.expected_readings) return;
  world.async_receive().then(queue, [&](herald::result<herald::message> reading) {
    if (!reading.value().text().starts_with("reading ")) throw std::runtime_error("a bad reading");
    ++seen.readings;
    await_reading(world, queue, seen);
  });
}

void serve(const herald::communicator& world, int socket, scenario::tally& seen) {
  herald::completion_queue queue = herald::completion_queue::open(world).value();
  await_reading(world, queue, seen);

  const int timer = timerfd_create(CLOCK_MONOTONIC, 0);
  const timespec period{0, std::chrono::nanoseconds(scenario::tick).count()};
  const itimerspec ticking{period, period};
  timerfd_settime(timer, 0, &ticking, nullptr);

  const int set = epoll_create1(0);
  for (const int fd : {queue.fd(), socket, timer}) {
    epoll_event interest{.events = EPOLLIN, .data = {.fd = fd}};
    epoll_ctl(set, EPOLL_CTL_ADD, fd, &interest);
  }

  std::array<char, 256> input{};
  for (epoll_event event{}; !seen.complete();) {
    if (epoll_wait(set, &event, 1, -1) != 1) continue;
    if (event.data.fd == queue.fd()) {
      queue.poll();
    } else if (const ssize_t bytes = read(event.data.fd, input.data(), input.size()); bytes <= 0) {
      seen.hung_up = true;
      close(socket);
    } else if (event.data.fd == socket) {
      seen.bytes += static_cast<std::size_t>(bytes);
    } else {
      ++seen.ticks;
    }
  }
  close(set);
  close(timer);
}

} // namespace

int main() {
  return scenario::run(serve);
}
