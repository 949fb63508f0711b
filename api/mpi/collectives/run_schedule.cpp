#include "api/mpi/collectives/run_schedule.hpp"

#include <boost/container/static_vector.hpp>

#include "api/mpi/common/library.hpp"
#include "api/mpi/requests/status.hpp"
#include "memory/os/per_thread.hpp"

namespace herald::mpi {
namespace {

/// A new schedule makes several allocations, which would take a fifth of a small collective's time.
using spare_schedules = boost::container::static_vector<std::unique_ptr<actors::schedule>, 16>;

std::unique_ptr<actors::schedule> take_schedule() {
  auto& spares = memory::per_thread<spare_schedules>();
  if (spares.empty()) return std::make_unique<actors::schedule>();
  std::unique_ptr<actors::schedule> taken = std::move(spares.back());
  spares.pop_back();
  return taken;
}

} // namespace

void perform(actors::schedule& plan) {
  if (!core().perform(current_call, plan)) fail_halted();
  check_result(plan);
}

void check_result(const actors::schedule& plan) {
  if (core().halted()) fail_halted();
  if (plan.thrown()) std::rethrow_exception(plan.thrown());
  if (plan.result() != actors::outcome::success) throw failure_of(plan);
}

schedule_task::schedule_task() : owned_(take_schedule()) {}

schedule_task::~schedule_task() {
  if (plan.now() != actors::schedule::state::done || !plan.is_small() || plan.thrown()) return;
  try {
    auto& spares = memory::per_thread<spare_schedules>();
    if (spares.size() < spares.capacity()) spares.push_back(std::move(owned_));
  } catch (const std::bad_alloc&) {
    // This thread has no list yet, so the schedule is freed.
  }
}

void schedule_task::start(actors::operation& receipt) {
  core().start(plan, receipt);
}

void schedule_task::describe(MPI_Status* /*status*/) {
  check_result(plan);
}

} // namespace herald::mpi
