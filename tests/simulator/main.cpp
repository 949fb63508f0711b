// simulator FIRST [COUNT]         runs COUNT seeds from FIRST on. One alone replays a failure
// simulator lossy FIRST [COUNT]   does that with datagrams that are lost, doubled and reordered
// simulator scale SIZE...         reports what each rank costs in jobs of those sizes

#include <csignal>
#include <cstdio>

#include "tests/simulator/scenarios.hpp"

namespace {

using namespace herald::test;
using namespace herald::test::simulator;

/// Fewer seeds may well miss a case.
constexpr unsigned seeds_that_cover_all = 200;
constexpr std::size_t kinds_of_case = 12;

/// For a crash, which gives no other sign of its seed.
std::string farewell;

void say_farewell(int signal) {
  std::ignore = ::write(STDERR_FILENO, farewell.data(), farewell.size());
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

/// Returns a number that depends on all that has happened.
std::uint64_t run_seed(unsigned seed, bool is_lossy, tally& seen) {
  constexpr std::array scenarios{run_traffic, run_agreements, run_checkpoints};
  dice luck(seed);
  blueprint plan = blueprint::at_random(luck);
  if (is_lossy) plan.conditions.loss_odds = 3 + luck.below(30);
  cluster job(plan, luck);
  scenarios[seed % scenarios.size()](job, seen);
  seen["runs with faults"] += job.has_had_faults() ? 1U : 0U;
  return job.net.history();
}

int run_seeds(unsigned first, unsigned count, bool is_lossy) {
  tally seen;
  tally again;
  unsigned failures = 0;
  for (const int signal : {SIGSEGV, SIGABRT}) std::signal(signal, say_farewell);
  for (unsigned seed = first; seed != first + count; ++seed) {
    farewell = fmt::format("seed {} has crashed\n", seed);
    try {
      const std::uint64_t history = run_seed(seed, is_lossy, seen);
      require(seed % 20 != 0 || run_seed(seed, is_lossy, again) == history,
              "a second run went otherwise");
    } catch (const std::exception& failure) {
      fmt::print(stderr, "seed {}: {}\n", seed, failure.what());
      ++failures;
    }
  }
  std::erase_if(seen, [](const auto& each) { return each.second == 0; });
  for (const auto& [what, times] : seen) fmt::print("{:9} {}\n", times, what);
  fmt::print("{} of {} seeds failed\n", failures, count);
  require(count < seeds_that_cover_all || seen.size() >= kinds_of_case, "some case never came up");
  return failures == 0 ? 0 : 1;
}

} // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const auto number_at = [&](std::size_t place) { return unsigned(std::stoul(words.at(place))); };
  if (words.at(0) != "scale") {
    const std::size_t at = words[0] == "lossy" ? 1 : 0;
    return run_seeds(number_at(at), words.size() > at + 1 ? number_at(at + 1) : 1, at == 1);
  }
  std::vector<int> sizes;
  for (std::size_t place = 1; place < words.size(); ++place) sizes.push_back(int(number_at(place)));
  run_at_scale(sizes);
} catch (const broken_promise& failure) {
  fmt::print(stderr, "simulator: {}\n", failure.what());
  return 1;
} catch (const std::exception& failure) {
  fmt::print(stderr,
             "simulator: {}\nUsage: simulator [lossy] FIRST [COUNT], or simulator scale SIZE...\n",
             failure.what());
  return 2;
}
