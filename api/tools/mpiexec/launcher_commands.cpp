#include "api/tools/mpiexec/launcher_commands.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include <fmt/core.h>

#include "api/tools/mpiexec/ipv6_hosts.hpp"
#include "api/tools/mpiexec/rank_reports.hpp"
#include "api/tools/mpiexec/rank_surroundings.hpp"
#include "api/tools/mpiexec/text_file.hpp"
#include "transport/bootstrap/environment.hpp"
#include "transport/bootstrap/process_mapping.hpp"

namespace herald::launcher {
namespace {

using words = std::vector<std::string>;

/// Consecutive ranks on one host.
struct run {
  std::size_t host;
  unsigned ranks;
};

std::vector<run> runs_of(const rank_map& map) {
  std::vector<run> runs;
  for (const int each : map.host_of_each_rank()) {
    const auto host = static_cast<std::size_t>(each);
    if (runs.empty() || runs.back().host != host) runs.push_back({host, 0});
    ++runs.back().ranks;
  }
  return runs;
}

std::string input_of(const job_request& request) {
  return request.input_rank ? std::to_string(*request.input_rank) : "none";
}

bool is_only_tagged(const job_request& request) {
  return request.format.at_most_tags() && request.format.marks_lines();
}

/// Only the arbitrary distribution follows a map. It takes a host for each rank, and `HOST*N` for N
/// in a row.
words srun_options(const job_request& request, const plan& where, inherited_files& files) {
  const host_list& hosts = where.map.used_hosts();
  std::string lines;
  for (const auto& [index, ranks] : runs_of(where.map))
    lines += fmt::format("{}*{}\n", hosts[index].name, ranks);
  if (std::ranges::any_of(hosts, [](const host& each) { return !each.user.empty(); }))
    throw usage_error("a host has a user of its own, but srun starts all ranks as you");

  ::unsetenv("SLURM_NTASKS_PER_NODE"); // The map replaces it, and srun would warn of that.

  const std::string_view plugin = program().variable("SLURM_MPI_TYPE");
  words options{fmt::format("--mpi={}", plugin.starts_with("pmix") ? plugin : "pmi2"),
                fmt::format("--ntasks={}", where.map.ranks()),
                "--distribution=arbitrary",
                "--nodelist=" + files.add(lines),
                "--export=ALL",
                "--input=" + input_of(request),
                fmt::format("--kill-on-bad-exit={:d}", !request.keep_going),
                "--quit-on-interrupt"};
  // Outside an allocation, this would ask for a single CPU on each node.
  if ((where.map.oversubscribed() || request.is_spawned) && transport::is_set("SLURM_JOB_ID"))
    options.emplace_back("--overcommit");
  if (request.is_spawned) options.emplace_back("--overlap"); // Its parents' step holds the CPUs.
  const bool has_own_bindings =
      !where.slot_lists.empty() ||
      std::ranges::any_of(hosts, [](const host& each) { return !each.binding.empty(); });
  if (binds_ranks(request, has_own_bindings, cluster_launcher::srun))
    options.emplace_back("--cpu-bind=none");
  if (is_only_tagged(request)) options.emplace_back("--label");
  if (request.keep_going) options.insert(options.end(), {"--no-kill", "--wait=0"});
  return options;
}

/// Hydra goes round and round its file, and gives each host its count of ranks. Any other map needs
/// the newer `-rankmap`.
words hydra_options(const job_request& request, const plan& where, inherited_files& files) {
  if (request.input_rank.value_or(0) != 0)
    throw usage_error("Hydra gives standard input only to rank 0; try --launcher srun or prrte");
  const host_list& hosts = where.map.used_hosts();
  const std::vector<run> runs = runs_of(where.map);
  bool goes_round = true;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const unsigned turn = runs[i % hosts.size()].ranks;
    goes_round &= runs[i].host == i % hosts.size() &&
                  (i + 1 == runs.size() ? runs[i].ranks <= turn : runs[i].ranks == turn);
  }
  std::map<std::string, std::string> given = request.hydra_options;
  std::string lines;
  for (std::size_t i = 0; i < hosts.size(); ++i) {
    const host& each = hosts[i];
    lines += fmt::format("{}:{}{}\n", name_for_hydra(each.name, given),
                         goes_round ? runs[i].ranks : each.slots,
                         each.user.empty() ? "" : " user=" + each.user);
  }

  words options{"-f", files.add(lines)};
  for (const auto& [name, value] : given) {
    options.push_back(name);
    if (!value.empty()) options.push_back(value);
  }
  if (!goes_round)
    options.insert(options.end(),
                   {"-rankmap", transport::mapping_for(where.map.host_of_each_rank())});
  if (is_only_tagged(request)) options.insert(options.end(), {"-prepend-pattern", "[%r] "});
  if (request.keep_going) options.emplace_back("-disable-auto-cleanup");
  options.insert(options.end(), {"-n", std::to_string(where.map.ranks())});
  return options;
}

/// Its sequential mapper takes a host for each rank. Only the variables that it is given by name
/// reach other hosts.
words prrte_options(const job_request& request, const plan& where, inherited_files& files) {
  const host_list& hosts = where.map.used_hosts();
  std::string logins;
  for (const host& each : hosts)
    logins += fmt::format("{}{}{} slots={}\n", each.user, each.user.empty() ? "" : "@", each.name,
                          each.slots);
  std::string sequence;
  for (const int index : where.map.host_of_each_rank())
    sequence += hosts[static_cast<std::size_t>(index)].name + '\n';
  words options{"--allow-run-as-root",
                "--hostfile",
                files.add(logins),
                "--map-by",
                "seq:oversubscribe:file=" + files.add(sequence),
                "--bind-to",
                "none",
                "--stdin",
                input_of(request),
                "--forward-signals",
                fmt::format("{},{},{},{},{},{}", ending_signal, release_signal, SIGUSR1, SIGUSR2,
                            SIGTSTP, SIGCONT),
                "-n",
                std::to_string(where.map.ranks())};
  if (request.keep_going) options.insert(options.end(), {"--runtime-options", "recoverable"});
  words names{supervisor_settings::variable};
  for (char** each = environ; *each != nullptr; ++each) names.push_back(split(*each, "=").front());
  for (const std::string& name : names) {
    if (!name.starts_with("PMIX_") && !name.starts_with("PRTE_") &&
        !name.starts_with("BASH_FUNC_") && name != "HOSTNAME")
      options.insert(options.end(), {"-x", name});
  }
  return options;
}

} // namespace

std::string inherited_files::add(const std::string& text) {
  files_.emplace_back(memory::checked(::memfd_create("hosts", 0), "creating a host file"));
  std::string path = fmt::format("/dev/fd/{}", files_.back().get());
  if (!(std::ofstream(path) << text << std::flush))
    throw std::runtime_error("cannot write the list of hosts for the launcher");
  return path;
}

std::vector<std::string> options_for(cluster_launcher which, const job_request& request,
                                     const plan& where, inherited_files& files) {
  constexpr std::array writers{srun_options, hydra_options, prrte_options};
  return writers.at(static_cast<std::size_t>(which))(request, where, files);
}

} // namespace herald::launcher
