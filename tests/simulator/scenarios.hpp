#pragma once

#include "actors/protocols/collective/algorithms.hpp"
#include "tests/simulator/transfer.hpp"

namespace herald::test::simulator {

/// How often each thing worth testing has happened, so that no check passes for want of a case.
using tally = std::map<std::string, std::size_t>;

// Each runs on a fresh cluster, and throws `broken_promise`.

void run_traffic(cluster& job, tally& seen);
void run_agreements(cluster& job, tally& seen);
void run_checkpoints(cluster& job, tally& seen);

/// Prints what each rank costs in jobs of these sizes, and checks that it grows like a logarithm.
void run_at_scale(std::span<const int> sizes);

/// An allreduce in which each rank gives 1.
struct head_count {
  void start(actors::core& core, const actors::communicator& comm) {
    const auto add = [](const void* left, void* right, std::size_t, const void*) {
      *static_cast<int*>(right) += *static_cast<const int*>(left);
    };
    sum = 1;
    plan.begin(comm, {}, {.apply = add, .element = &element});
    actors::collective::allreduce(plan, std::nullopt, memory::buffer::of(&sum, sizeof sum));
    core.start(plan, receipt);
  }

  const memory::layout element = memory::layout::plain(sizeof(int));
  int sum = 0;
  actors::schedule plan;
  actors::operation receipt;
};

} // namespace herald::test::simulator
