#include <catch2/catch.hpp>

#include "actors/collective/algorithms.hpp"
#include "tests/support/local_job.hpp"

namespace herald::test {
namespace {

/// Joins two runs of decimal digits, so the result spells out the order of its operands.
void join_digits(const void* left, void* right, std::size_t /*count*/, const void* context) {
  *static_cast<std::thread::id*>(const_cast<void*>(context)) = std::this_thread::get_id();
  long& result = *static_cast<long*>(right);
  result = std::stol(std::to_string(*static_cast<const long*>(left)) + std::to_string(result));
}

TEST_CASE("a user's reduction keeps rank order, and runs on its caller's thread", "[collective]") {
  const std::string mode = EACH_MODE;
  const int size = GENERATE(1, 2, 3, 5, 6);
  const local_job job(static_cast<unsigned>(size), {{"HERALD_PROGRESS", mode}});
  const long expected = std::stol(std::string("123456", static_cast<std::size_t>(size)));
  const memory::layout element = memory::layout::record({{0, sizeof(long)}}, sizeof(long));
  std::atomic<int> correct = 0;
  std::vector<std::jthread> ranks;
  ranks.reserve(static_cast<std::size_t>(size));
  for (int rank = 0; rank < size; ++rank) {
    ranks.emplace_back([&, rank] {
      const actors::communicator world = job[rank].world();
      std::thread::id runner = std::this_thread::get_id();
      const actors::reduction op{join_digits, &runner, &element, false, true};
      const long mine = rank + 1;
      actors::schedule plan;
      for (int root = -1; root < size; ++root) {
        long result = 0;
        const auto in = memory::buffer::of(&mine, sizeof mine);
        const auto out = memory::buffer::of(&result, sizeof result);
        plan.begin(world, op);
        if (root < 0) {
          actors::collective::allreduce(plan, in, out);
        } else {
          actors::collective::reduce(plan, in, out, root);
        }
        job[rank].perform("test", plan);
        if (result == expected && runner == std::this_thread::get_id()) ++correct;
      }
    });
  }
  ranks.clear();
  CHECK(correct == 2 * size);
}

} // namespace
} // namespace herald::test
