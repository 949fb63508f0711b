#include "transport/bootstrap/bootstrap.hpp"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <stdexcept>

#include <fmt/core.h>

#include "transport/bootstrap/environment.hpp"
#include "transport/bootstrap/membership.hpp"
#include "transport/bootstrap/spawned_jobs.hpp"

namespace herald::transport {
namespace {

/// A process id is not enough, since containers repeat them.
std::string name_for_job_of_one() {
  static std::atomic<unsigned> made = 0;
  return fmt::format("alone_{}_{:x}_{}", ::getpid(),
                     std::chrono::steady_clock::now().time_since_epoch().count() & 0xffffff,
                     made++);
}

class job_of_one final : public bootstrap {
public:
  const job_place& place() const override { return place_; }
  void exchange(const std::string& addresses) override { addresses_ = addresses; }
  std::string addresses_of(unsigned /*rank*/) override { return addresses_; }
  void spawn(const spawn_request& order) override { spawned_.start(order, place_.host_cpus); }
  void finish() override { spawned_.release(); }
  void abort(int /*status*/, bool /*caused_by_peer*/) override {}

private:
  job_place place_{.host_cpus = memory::cpu_set::of(0), .job = name_for_job_of_one()};
  std::string addresses_;
  spawned_jobs spawned_;
};

/// Never destroyed, since a runtime may stop after `main` has returned.
std::atomic<membership*> this_process = nullptr;

/// The innermost launcher wins. One that runs inside a Slurm step leaves Slurm's variables in
/// place, but Hydra and Herald's mpiexec replace `PMI_FD` and add `MPI_LOCALNRANKS`.
std::unique_ptr<launcher_link> choose_link() {
  if (!is_set("PMI_FD")) return make_pmix_link();
  return is_set("PMI_JOBID") && !is_set("MPI_LOCALNRANKS") ? make_pmi2_link() : make_pmi1_link();
}

/// A variable that shows a launcher, unless it has the value that a lone process would see.
struct launcher_variable {
  const char* variable;
  const char* when_alone;
  const char* advice;
};

bool has_launcher() {
  return is_set("PMI_FD") || is_set("PMIX_RANK");
}

std::unique_ptr<bootstrap> join_under_any_launcher(bool waits) {
  if (has_launcher()) {
    static membership* const process = this_process = new membership(choose_link());
    std::unique_ptr<bootstrap> joined = process->join(waits);
    // Handlers run in reverse order, so this one precedes any that libpmix has just added.
    [[maybe_unused]] static const int registered = std::atexit(expect_no_more_runtimes);
    return joined;
  }
  if (const std::optional<std::string> trouble = foreign_launcher())
    throw std::runtime_error(*trouble);
  return make_job_of_one();
}

} // namespace

std::optional<std::string> foreign_launcher() {
  if (has_launcher()) return std::nullopt;
  constexpr const char* others = "start it with Herald's mpiexec, srun, Hydra or PRRTE";
  for (const auto& [variable, when_alone, advice] : std::initializer_list<launcher_variable>{
           {"PMI_PORT", "", "start Hydra without -pmi-port"},
           {"OMPI_COMM_WORLD_SIZE", "1", others},
           {"MV2_COMM_WORLD_SIZE", "1", others},
           {"PMI_SIZE", "1", others},
           {"PMI_RANK", "0", others},
           {"PALS_RANKID", "", others},
           {"ALPS_APP_PE", "", others},
           {"SLURM_STEP_NUM_TASKS", "1", "give srun --mpi=pmi2 or --mpi=pmix"}}) {
    const char* value = std::getenv(variable);
    if (value == nullptr || value == std::string_view(when_alone)) continue;
    return fmt::format(
        "this process was started by a launcher that Herald cannot talk to ({}={} is "
        "set, but neither PMI_FD nor PMIX_RANK is); {}",
        variable, value, advice);
  }
  return std::nullopt;
}

std::unique_ptr<bootstrap> make_job_of_one() {
  return std::make_unique<job_of_one>();
}

std::unique_ptr<bootstrap> join_job() {
  return join_under_any_launcher(true);
}

std::unique_ptr<bootstrap> join_job_without_waiting() {
  return join_under_any_launcher(false);
}

void expect_no_more_runtimes() noexcept {
  if (membership* process = this_process) process->expect_no_more();
}

} // namespace herald::transport
