#include "api/mpi/common/late_ranks.hpp"

#include <mutex>

#include "api/mpi/common/library.hpp"
#include "api/start.hpp"

namespace herald::mpi {
namespace {

std::mutex late_ranks_mutex;
bool has_late_ranks = false;

} // namespace

void expect_late_ranks() {
  const std::scoped_lock lock(late_ranks_mutex);
  has_late_ranks = core().job().place().size > 1;
}

void await_late_ranks() {
  const std::scoped_lock lock(late_ranks_mutex);
  if (!std::exchange(has_late_ranks, false)) return;
  core().await_job();
  connect_to_neighbours(core());
}

} // namespace herald::mpi
