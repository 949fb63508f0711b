// mourner COMMAND RANK...: a C++ job whose ranks wait until they have heard that these have failed.
//
// The first of them runs COMMAND, and with an empty one they all kill themselves at once. The
// others recover, and print whom they have heard of. On stderr they say how many microseconds the
// last news took.
//
// With no arguments, rank 1 dies with a mutex, and the others print what asking for it gives.

#include <csignal>
#include <iostream>
#include <set>
#include <thread>

#include <herald/herald.hpp>

namespace {

void die_with_a_mutex(const herald::communicator& world) {
  const auto shared = herald::region<int>::async_allocate(world, 1, {.mutexes = 1}).wait().value();
  herald::held_mutex held;
  if (world.rank() == 1) held = shared.async_lock({.rank = 0}).wait().value();
  world.async_agree().wait().value();
  if (held) ::raise(SIGKILL);
  std::cout << shared.async_lock({.rank = 0}).wait().error().message() + "\n" << std::flush;
  world.async_agree().wait().value();
}

} // namespace

int main(int argc, char** argv) try {
  using clock = std::chrono::steady_clock;
  using namespace std::chrono_literals;
  const herald::runtime runtime = herald::runtime::start().value();
  const herald::communicator world = runtime.world();
  if (argc == 1) {
    die_with_a_mutex(world);
    return 0;
  }
  std::set<int> victims;
  for (const char* word : std::span(argv + 2, argv + argc)) victims.insert(std::stoi(word));

  std::array times{(clock::now() + 200ms).time_since_epoch().count()};
  world.async_allreduce(times, herald::reduction::max).wait().value();
  const clock::time_point doom{clock::duration(times[0])};
  if (victims.contains(world.rank())) {
    std::this_thread::sleep_until(doom);
    if (*argv[1] == '\0') ::raise(SIGKILL);
    if (world.rank() == *victims.begin() && std::system(argv[1]) != 0) return 1;
    return runtime.async_failure().wait() ? 0 : 1;
  }

  std::set<int> heard;
  while (heard.size() < victims.size()) {
    const herald::peer_event event = runtime.async_failure().wait().value();
    if (event.left.value().code() != herald::errc::peer_failed || !heard.insert(event.rank).second)
      return 1;
  }
  std::cerr << "after " + std::to_string((clock::now() - doom) / 1us) + "\n";
  std::string line = "failed:";
  for (const int each : heard) line += " " + std::to_string(each);

  // Those who are left pass on the news, so they stay until all have had it.
  const std::vector<int> all(heard.begin(), heard.end());
  const herald::result<herald::message> in_vain = world.receive({.from = herald::any_source});
  const herald::consensus surprised = world.async_agree().wait().value();
  const std::size_t acknowledged = world.acknowledge_failed();
  const herald::consensus prepared = world.async_agree().wait().value();
  const herald::communicator left = world.async_shrink().wait().value();
  std::array heads{1};
  left.async_allreduce(heads, herald::reduction::sum).wait().value();
  const bool is_right = in_vain == herald::errc::peer_failed && surprised.failed == all &&
                        !surprised.acknowledged && prepared.acknowledged &&
                        acknowledged == all.size() &&
                        std::ranges::is_permutation(world.failed(), all) &&
                        heads[0] == world.size() - std::ssize(all);
  std::cout << (is_right ? line : "wrong") + "\n" << std::flush;
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
