// fuzz COUNT TARGET...: gives each target COUNT seeded changes of its samples. It needs no
// libFuzzer, so the tests can keep the targets working.

#include <span>

#include "tests/fuzz/targets.hpp"
#include "tests/support/data.hpp"

namespace {

std::string mutated(std::string input, herald::test::dice& luck) {
  for (std::size_t changes = luck.below(4); changes != 0 && !input.empty(); --changes) {
    const std::size_t place = luck.below(input.size());
    const std::size_t length = 1 + luck.below(8);
    switch (luck.below(4)) {
      case 0: input.erase(place, length); break;
      case 1: input.insert(place, input.substr(luck.below(input.size()), length)); break;
      default: input[place] = static_cast<char>(luck.below(luck.one_in(2) ? 256 : 20));
    }
  }
  return input;
}

} // namespace

int main(int argc, char** argv) {
  std::string attempt = "fuzz COUNT TARGET...";
  try {
    const std::vector<std::string> words(argv + 1, argv + argc);
    const unsigned long count = std::stoul(words.at(0));
    for (const std::string& name : std::span(words).subspan(1)) {
      const herald::test::fuzz::target& chosen = herald::test::fuzz::target_named(name);
      const std::vector<std::string> samples = chosen.samples();
      for (unsigned seed = 0; seed < count; ++seed) {
        herald::test::dice luck(seed);
        attempt = fmt::format("{} with seed {}", name, seed);
        chosen.run(mutated(samples[seed % samples.size()], luck));
      }
    }
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "%s: %s\n", attempt.c_str(), failure.what());
    return 1;
  }
}
