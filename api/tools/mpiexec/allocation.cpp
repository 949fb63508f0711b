#include "api/tools/mpiexec/allocation.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include <fmt/core.h>

#include "api/tools/mpiexec/text_file.hpp"
#include "api/tools/mpiexec/usage_error.hpp"
#include "transport/bootstrap/environment.hpp"

namespace herald::launcher {
namespace {

host_list slurm_nodes(const std::string& list) {
  host_list hosts = parse_host_list(list);
  // Inside a step, the first of these describes only that step's nodes.
  for (const char* variable : {"SLURM_TASKS_PER_NODE", "SLURM_JOB_CPUS_PER_NODE"}) {
    const std::vector<unsigned> counts = transport::slurm_counts_in(variable);
    if (counts.size() != hosts.size()) continue;
    for (std::size_t i = 0; i < hosts.size(); ++i) hosts[i].slots = counts[i];
    break;
  }
  return hosts;
}

/// Reads `a 4 b 2` or `a a b`.
template <std::size_t WordsForEach>
host_list lsf_hosts(const std::string& list) {
  const std::vector<std::string> words = fields_in(list);
  if (words.size() % WordsForEach != 0) throw usage_error("its last host has no count");
  std::string entries;
  for (std::size_t i = 0; i < words.size(); ++i)
    entries += (i == 0 ? "" : i % WordsForEach == 0 ? "," : ":") + words[i];
  return parse_host_list(entries);
}

struct source {
  batch_system system;
  const char* variable;
  host_list (*read)(const std::string&);

  std::string value() const { return transport::is_set(variable) ? std::getenv(variable) : ""; }
};

/// Slurm comes first, since its wrappers for other systems' scripts set their variables too.
constexpr std::array sources{source{batch_system::slurm, "SLURM_JOB_NODELIST", slurm_nodes},
                             source{batch_system::pbs, "PBS_NODEFILE", read_host_file},
                             source{batch_system::lsf, "LSB_MCPU_HOSTS", lsf_hosts<2>},
                             source{batch_system::lsf, "LSB_DJOB_HOSTFILE", read_host_file},
                             source{batch_system::lsf, "LSB_HOSTS", lsf_hosts<1>},
                             source{batch_system::sge, "PE_HOSTFILE", read_host_file}};

} // namespace

batch_system find_batch_system() {
  const auto* found =
      std::ranges::find_if(sources, [](const source& each) { return !each.value().empty(); });
  return found != sources.end() ? found->system : batch_system::none;
}

host_list allocated_hosts(batch_system system) {
  for (const source& each : sources) {
    if (each.system != system || each.value().empty()) continue;
    try {
      return each.read(each.value());
    } catch (const usage_error& fault) {
      throw usage_error(fmt::format("{}: {}", each.variable, fault.what()));
    }
  }
  return {};
}

} // namespace herald::launcher
