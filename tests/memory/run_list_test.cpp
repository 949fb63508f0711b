#include "memory/encoding/run_list.hpp"

#include "tests/support/catch.hpp"
#include "tests/support/data.hpp"

namespace herald::test {
namespace {

TEST_CASE("a run list gives back its numbers, and finds the first of each", "[memory]") {
  dice random(GENERATE(range(0U, 50U)));
  std::vector<int> numbers;
  for (std::size_t runs = random.below(8); runs != 0; --runs) {
    const int first = static_cast<int>(random.below(40));
    const int step = static_cast<int>(random.below(7)) - 3;
    const int repeats = static_cast<int>(1 + random.below(3));
    for (int i = 0, count = static_cast<int>(random.below(12)); i < count; ++i)
      numbers.push_back(first + i / repeats * step);
  }
  const memory::run_list list(numbers);
  REQUIRE(list.size() == std::ssize(numbers));
  for (int place = 0; const int each : numbers) REQUIRE(list[place++] == each);
  for (int number = -50; number < 100; ++number) {
    const auto found = std::ranges::find(numbers, number);
    REQUIRE(list.find(number) == (found != numbers.end() ? found - numbers.begin() : -1));
  }
}

TEST_CASE("the hosts of ranks that fill them in turn are one run", "[memory]") {
  std::vector<int> hosts(100'000);
  for (int rank = 0; int& each : hosts) each = rank++ / 128;
  CHECK(memory::run_list(hosts).runs() == 1);
}

} // namespace
} // namespace herald::test
