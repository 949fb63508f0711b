#include <numeric>

#include "actors/protocols/collective/algorithms.hpp"
#include "tests/support/catch.hpp"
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
        plan.begin(world, {}, op);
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

/// Adds numbers that lie in every other word, and notes the most that one call was given.
void add_spaced(const void* left, void* right, std::size_t count, const void* context) {
  auto& longest = *static_cast<std::size_t*>(const_cast<void*>(context));
  longest = std::max(longest, count);
  for (std::size_t i = 0; i < count; ++i)
    static_cast<int*>(right)[4 * i] += static_cast<const int*>(left)[4 * i];
}

TEST_CASE("a long reduction goes in parts, so that it holds no turn for long", "[collective]") {
  const local_job job(1, {{"HERALD_PROGRESS", EACH_MODE}});
  constexpr std::size_t count = 500'001;
  const memory::layout element = memory::layout::record({{0, 12}}, 16);
  std::vector<int> in(4 * count), copy(in.size(), -1), sum(in.size(), 1);
  std::iota(in.begin(), in.end(), 0);
  const auto view = [&](std::vector<int>& data) {
    return memory::buffer::of(data.data(), count * element.size(), &element);
  };
  std::size_t longest = 0;
  const actors::communicator world = job[0].world();
  actors::schedule plan;
  plan.begin(world, {}, {add_spaced, &longest, &element});
  plan.copy(view(copy), view(in));
  plan.combine(view(copy), view(sum));
  REQUIRE(job[0].perform("test", plan));
  CHECK(longest * element.size() < 300 << 10);
  std::size_t right = 0;
  for (std::size_t i = 0; i < in.size(); ++i)
    right += copy[i] == (i % 4 < 3 ? in[i] : -1) && sum[i] == (i % 4 == 0 ? in[i] + 1 : 1) ? 1 : 0;
  CHECK(right == in.size());
}

} // namespace
} // namespace herald::test
