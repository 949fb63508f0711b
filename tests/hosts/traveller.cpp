// A rank for the tests with several hosts. It prints what happened.
//
//   traveller all [COMMAND]   every rank exchanges messages with every other; rank 0 runs COMMAND
//   traveller wait COMMAND    rank 0 runs COMMAND, and then waits for rank 1
//   traveller send COMMAND    the same, but it sends too
//   traveller stall COMMAND   rank 1 is stopped while that runs, and rank 0 sends it more than fits
//   traveller die ADDRESS     is killed in the middle of a large call to a service

#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <iostream>
#include <set>

#include <herald/herald.hpp>

#include "memory/counters/page_reading.hpp"

namespace {

std::string transports_used() {
  std::set<std::string> names;
  for (const std::string& copy : herald::memory::capture_pages(::getpid())) {
    const herald::memory::page_content page = herald::memory::decode_page(copy);
    for (const herald::memory::sample& each : page.find("peer", "transport")->samples)
      names.insert(each.text);
  }
  std::string text;
  for (const std::string& name : names) text += " " + name;
  return text;
}

void run(const std::string& command) {
  if (std::system(command.c_str()) != 0) throw std::runtime_error("failed: " + command);
}

void exchange_with_all(const herald::communicator& world) {
  for (const std::size_t size : {10U, 1'000'000U}) {
    for (int distance = 1; distance < world.size(); ++distance) {
      const int from = (world.rank() + distance) % world.size();
      herald::operation receive = world.async_receive({.from = from});
      world
          .send(std::vector(size, world.rank()),
                {.to = (world.rank() + world.size() - distance) % world.size()})
          .value();
      if (!std::ranges::equal(receive.wait()->as<int>(), std::vector(size, from)))
        throw std::runtime_error("wrong data");
    }
  }
}

void stall(const herald::communicator& world, const std::string& command) {
  constexpr int count = 400;
  if (world.rank() == 1) {
    run("(" + command + "; kill -CONT " + std::to_string(::getpid()) + ") &");
    ::raise(SIGSTOP);
  }
  for (int i = 0; i < count; ++i) {
    if (world.rank() == 0) static_cast<void>(world.async_send(std::string(60'000, 'x'), {.to = 1}));
    if (world.rank() == 1) world.receive({.from = 0}).value();
  }
}

} // namespace

int main(int argc, char** argv) try {
  const std::string mode = argv[1];
  const std::string argument = argc > 2 ? argv[2] : "true";
  const herald::runtime runtime = herald::runtime::start().value();
  const herald::communicator world = runtime.world();
  if (mode == "die") {
    const herald::endpoint service =
        runtime.connect(argument, {.key = "a secret of 16 bytes"}).value();
    service.peers().async_call(0, "reverse").wait().value();
    const herald::operation call =
        service.peers().async_call(0, "reverse", std::vector<char>(20'000'000));
    ::raise(SIGKILL);
  }
  try {
    exchange_with_all(world);
    if (mode == "stall") {
      stall(world, argument);
    } else if (world.rank() == 0) {
      run(argument);
    }
    if (mode == "send")
      world.send(std::string(1000, 'x'), {.to = 1 - world.rank(), .synchronous = true}).value();
    if (mode == "wait") world.receive({.from = 1 - world.rank()}).value();
    world.async_barrier().wait().value();
    std::cout << std::to_string(world.rank()) + ":" + transports_used() + "\n";
  } catch (const herald::bad_result& failure) {
    std::cout << std::to_string(world.rank()) + ": " + failure.what() + "\n" << std::flush;
  }
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
