#pragma once

// What the three event loops in this folder have in common. Rank 0 runs the loop, and serves three
// kinds of event: lines on a socket, ticks of a timer, and readings that the other ranks send it.

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <iostream>
#include <string>
#include <system_error>
#include <thread>

#include <herald/herald.hpp>

namespace scenario {

inline constexpr int rounds = 20;
inline constexpr std::chrono::milliseconds tick{2};

struct tally {
  explicit tally(const herald::communicator& world)
      : expected_readings(rounds * (world.size() - 1)) {}

  bool complete() const { return hung_up && ticks >= rounds && readings == expected_readings; }

  int expected_readings;
  int readings = 0;
  int ticks = 0;
  std::size_t bytes = 0;
  bool hung_up = false;
};

/// Runs `loop(world, socket, tally)` at rank 0, with a client on the other end of the socket.
template <class Loop>
int run(Loop loop) try {
  const herald::runtime runtime = herald::runtime::start().value();
  const herald::communicator world = runtime.world();
  if (world.rank() != 0) {
    for (int round = 0; round < rounds; ++round) {
      std::this_thread::sleep_for(tick);
      world.send("reading " + std::to_string(round), {.to = 0}).value();
    }
    return 0;
  }

  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0)
    throw std::system_error(errno, std::generic_category());
  const std::jthread client([socket = ends[1]] {
    for (int round = 0; round < rounds && ::write(socket, "hello\n", 6) == 6; ++round)
      std::this_thread::sleep_for(tick);
    ::close(socket);
  });
  tally seen(world);
  loop(world, ends[0], seen);
  std::cout << seen.readings << " readings, " << seen.bytes << " bytes on the socket\n";
  return seen.complete() ? 0 : 1;
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}

} // namespace scenario
