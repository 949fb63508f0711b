// Passes every rank's numbers round a ring, with the C++ interface, and checks their sum.

#include <iostream>
#include <numeric>
#include <vector>

#include <herald/herald.hpp>

int main() try {
  const herald::runtime runtime = herald::runtime::start().value();
  const herald::communicator world = runtime.world();
  const int next = (world.rank() + 1) % world.size();
  const int previous = (world.rank() + world.size() - 1) % world.size();

  std::vector<long> held(100'000, world.rank());
  std::vector<long> incoming(held.size());
  long sum = 0;
  for (int step = 0; step < world.size(); ++step) {
    herald::operation receive = world.async_receive(incoming, {.from = previous});
    herald::operation send = world.async_send(held, {.to = next});
    sum += std::reduce(held.begin(), held.end()); // The transfers go on meanwhile.
    receive.wait().value();
    send.wait().value();
    held.swap(incoming);
  }

  const bool correct = sum == std::ssize(held) * world.size() * (world.size() - 1) / 2;
  if (world.rank() == 0) std::cout << "sum " << sum << (correct ? ": correct\n" : ": WRONG\n");
  return correct ? 0 : 1;
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
