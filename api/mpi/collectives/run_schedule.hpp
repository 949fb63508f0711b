#pragma once

// How any chapter runs a collective's schedule, blocking or behind a request.

#include "actors/protocols/collective/algorithms.hpp"
#include "api/mpi/requests/task.hpp"

namespace herald::mpi {

/// Runs a schedule that has been built, and throws its failure if it has one.
void perform(actors::schedule& plan);

/// Throws the failure of a schedule that is over, if it has one.
void check_result(const actors::schedule& plan);

/// Runs as the next collective on `core_comm` whatever `build` adds to a schedule.
template <class Build>
void perform(const actors::communicator& core_comm, actors::schedule::origin client, Build build) {
  actors::schedule plan;
  plan.begin(core_comm, client);
  build(plan);
  perform(plan);
}

/// A task whose every round runs `plan`. A derived class builds that, and keeps alive what it
/// refers to. The request keeps its own communicator.
class schedule_task : public task {
public:
  schedule_task();
  ~schedule_task() override;

  void start(actors::operation& receipt) override;
  void describe(MPI_Status* status) override;

  /// One that is over may be freed, though no wait has completed it.
  void abandon(bool is_active) override {
    task::abandon(is_active && plan.now() != actors::schedule::state::done);
  }

private:
  std::unique_ptr<actors::schedule> owned_;

public:
  actors::schedule& plan = *owned_;
};

} // namespace herald::mpi
