// memory_model EXECUTIONS: checks each claim, and then that it fails once the code is sabotaged.

#include <cstdio>
#include <cstdlib>

#include "memory/cpu/thread_fence.hpp"
#include "tests/memory_model/claims.hpp"

bool herald::memory::fence_all_threads() {
  model::fence_all_threads();
  return true;
}

int main(int argc, char** argv) {
  const std::uint64_t executions = argc == 2 ? std::strtoull(argv[1], nullptr, 10) : 0;
  if (executions == 0) {
    std::fputs("usage: memory_model EXECUTIONS\n", stderr);
    return 2;
  }
  int failures = 0;
  for (const auto claims :
       {herald::test::claims_about_turns(), herald::test::claims_about_rings()}) {
    for (const model::claim& each : claims) {
      std::printf("%.*s\n", static_cast<int>(each.sentence.size()), each.sentence.data());
      if (!model::holds(each, executions, model::sabotage::none)) {
        ++failures;
      } else if (model::holds(each, executions, each.broken_by)) {
        std::puts("FAILED: it also holds when it should not, and so proves nothing");
        ++failures;
      }
    }
  }
  return failures == 0 ? 0 : 1;
}
