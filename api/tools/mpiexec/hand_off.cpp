// Choosing a cluster's launcher, and putting a job in its terms.

#include "api/tools/mpiexec/hand_off.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include <fmt/core.h>

#include "api/tools/mpiexec/process.hpp"
#include "api/tools/mpiexec/remote_job.hpp"
#include "api/tools/mpiexec/remote_rank.hpp"
#include "transport/bootstrap/environment.hpp"

namespace herald::launcher {
namespace {

namespace fs = std::filesystem;
using words = std::vector<std::string>;

bool in_allocation() {
  return transport::is_set("SLURM_JOB_ID");
}

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// Hydra is known by its own name, since `mpiexec` may be anyone's. Even so, a link to this program
/// is passed over.
std::optional<fs::path> find_on_path(cluster_launcher which) {
  std::istringstream folders{std::string(variable("PATH"))};
  for (std::string folder; std::getline(folders, folder, ':');) {
    fs::path file = fs::path(folder.empty() ? "." : folder) /
                    (which == cluster_launcher::srun ? "srun" : "mpiexec.hydra");
    std::error_code ignored;
    if (fs::is_regular_file(file, ignored) && ::access(file.c_str(), X_OK) == 0 &&
        !fs::equivalent(file, "/proc/self/exe", ignored)) {
      return file;
    }
  }
  return std::nullopt;
}

std::pair<cluster_launcher, fs::path> choose(std::optional<cluster_launcher> asked_for) {
  using enum cluster_launcher;
  for (const cluster_launcher each : {in_allocation() ? srun : hydra, srun, hydra}) {
    if (asked_for.value_or(each) != each) continue;
    if (const std::optional<fs::path> file = find_on_path(each)) return {each, *file};
  }
  std::string wanted;
  if (asked_for != hydra) wanted = "Slurm's srun (Debian's package slurm-client)";
  if (!asked_for) wanted += " or ";
  if (asked_for != srun) wanted += "MPICH's mpiexec.hydra (Debian's package mpich)";
  throw launch_error(
      127, fmt::format("to start ranks on other hosts, install {} and put it on PATH", wanted));
}

/// A file that the launcher inherits. It has no name, so it needs no cleaning up.
class inherited_file {
public:
  std::string path() const { return fmt::format("/dev/fd/{}", file_.get()); }

  void fill(const std::string& text) const {
    if (!(std::ofstream(path()) << text << std::flush))
      throw std::runtime_error("cannot write the list of hosts for the launcher");
  }

private:
  memory::descriptor file_{memory::checked(::memfd_create("hosts", 0), "creating a host file")};
};

/// Only the arbitrary distribution follows a map. It takes a host for each rank, and `HOST*N` for N
/// in a row.
words srun_options(const job_request& request, const rank_map& map, const inherited_file& file) {
  const host_list hosts = map.used_hosts();
  std::string lines;
  if (map.order() == map_by::slot) {
    for (const host& each : hosts) lines += fmt::format("{}*{}\n", each.name, each.slots);
  } else {
    for (const unsigned index : map.host_of_each_rank()) lines += hosts[index].name + '\n';
  }
  file.fill(lines);

  ::unsetenv("SLURM_NTASKS_PER_NODE"); // The map replaces it, and srun would warn of that.

  const std::string_view plugin = variable("SLURM_MPI_TYPE");
  words options{fmt::format("--mpi={}", plugin.starts_with("pmix") ? plugin : "pmi2"),
                fmt::format("--ntasks={}", map.ranks()),
                "--distribution=arbitrary",
                "--nodelist=" + file.path(),
                "--export=ALL",
                "--input=0",
                fmt::format("--kill-on-bad-exit={:d}", !request.keep_going),
                "--quit-on-interrupt"};
  // Outside an allocation, this would ask for a single CPU on each node.
  if (map.oversubscribed() && in_allocation()) options.emplace_back("--overcommit");
  // Otherwise Slurm binds as the site has it do. Only Slurm knows which cores are this job's.
  if (!request.bind) options.emplace_back("--cpu-bind=none");
  if (request.tag_output) options.emplace_back("--label");
  if (request.keep_going) options.insert(options.end(), {"--no-kill", "--wait=0"});
  return options;
}

/// Blocks of a first host, a number of hosts, and one rank on each.
std::string hydra_rank_map(const rank_map& map) {
  const std::vector<unsigned> host_of = map.host_of_each_rank();
  std::string text = "(vector";
  for (std::size_t first = 0, end = 1; first < host_of.size(); first = end++) {
    while (end < host_of.size() && host_of[end] == host_of[end - 1] + 1) ++end;
    text += fmt::format(",({},{},1)", host_of[first], end - first);
  }
  return text + ')';
}

/// Hydra goes round and round its file, and gives each host its count of ranks. That makes any map
/// but one where some hosts are full before the last round, which needs the newer `-rankmap`.
words hydra_options(const job_request& request, const rank_map& map, const inherited_file& file) {
  const host_list hosts = map.used_hosts();
  const bool by_node = map.order() == map_by::node;
  const bool goes_round = std::ranges::is_sorted(hosts, std::greater(), &host::slots) &&
                          hosts.front().slots - hosts.back().slots <= 1;
  std::string lines;
  for (const host& each : hosts)
    lines += fmt::format("{}:{}\n", each.name, by_node && goes_round ? 1 : each.slots);
  file.fill(lines);

  words options{"-f", file.path()};
  if (by_node && !goes_round) options.insert(options.end(), {"-rankmap", hydra_rank_map(map)});
  if (request.tag_output) options.insert(options.end(), {"-prepend-pattern", "[%r] "});
  if (request.keep_going) options.emplace_back("-disable-auto-cleanup");
  options.insert(options.end(), {"-n", std::to_string(map.ranks())});
  return options;
}

} // namespace

int hand_off(const job_request& request, const rank_map& map) {
  const auto [which, path] = choose(request.starter);
  const inherited_file hosts;
  program command;
  command.arguments = which == cluster_launcher::srun ? srun_options(request, map, hosts)
                                                      : hydra_options(request, map, hosts);
  command.arguments.insert(command.arguments.begin(), path);
  for (std::string& word : rank_command(request, which))
    command.arguments.push_back(std::move(word));
  return run_remote_job(request, command, which);
}

} // namespace herald::launcher
