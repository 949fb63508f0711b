#include "transport/bootstrap/bootstrap.hpp"

#include <cstdlib>
#include <stdexcept>

#include <fmt/core.h>

#include "transport/bootstrap/pmi_client.hpp"

namespace herald::transport {
namespace {

class job_of_one final : public bootstrap {
public:
  const job_place& place() const override { return place_; }
  void exchange(const std::string& card) override { card_ = card; }
  std::string card_of(unsigned /*rank*/) override { return card_; }
  void finish() override {}
  void abort(int /*status*/, bool /*caused_by_peer*/) override {}

private:
  job_place place_{.host_cpus = memory::cpu_set::of(0)};
  std::string card_;
};

void refuse_foreign_launcher() {
  for (const char* variable :
       {"OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS", "PMI_SIZE", "PMI_PORT", "PMIX_RANK"}) {
    const char* value = std::getenv(variable);
    if (value == nullptr || value == std::string_view("1")) continue;
    throw std::runtime_error(fmt::format(
        "this process was started by a launcher that Herald cannot talk to ({}={} is set, but "
        "PMI_FD is not); start it with Herald's mpiexec",
        variable, value));
  }
}

} // namespace

std::unique_ptr<bootstrap> join_job() {
  if (std::getenv("PMI_FD") != nullptr) return pmi::join();
  refuse_foreign_launcher();
  return std::make_unique<job_of_one>();
}

} // namespace herald::transport
