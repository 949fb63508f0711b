#include "api/mpi/collectives/run_schedule.hpp"

#include "api/mpi/common/library.hpp"
#include "api/mpi/requests/status.hpp"

namespace herald::mpi {

void perform(actors::schedule& plan) {
  if (!core().perform(current_call, plan)) fail_halted();
  check_result(plan);
}

void check_result(const actors::schedule& plan) {
  if (core().halted()) fail_halted();
  if (plan.thrown()) std::rethrow_exception(plan.thrown());
  if (plan.result() != actors::outcome::success) throw failure_of(plan);
}

void schedule_task::start(actors::operation& receipt) {
  core().start(plan, receipt);
}

void schedule_task::describe(MPI_Status* /*status*/) {
  check_result(plan);
}

} // namespace herald::mpi
