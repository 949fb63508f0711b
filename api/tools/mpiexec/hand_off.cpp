#include "api/tools/mpiexec/hand_off.hpp"

#include <filesystem>

#include <fmt/format.h>

#include "api/tools/mpiexec/launcher_commands.hpp"
#include "api/tools/mpiexec/output_file.hpp"
#include "api/tools/mpiexec/process.hpp"
#include "api/tools/mpiexec/remote_job.hpp"
#include "api/tools/mpiexec/remote_rank.hpp"
#include "api/tools/mpiexec/text_file.hpp"
#include "transport/bootstrap/environment.hpp"

namespace herald::launcher {
namespace {

namespace fs = std::filesystem;

/// Each is known by its own name, since `mpiexec` may be anyone's.
struct known_launcher {
  const char* file;
  const char* source;
};

/// By `cluster_launcher`.
constexpr std::array known_launchers{
    known_launcher{"srun", "Slurm's srun (Debian's package slurm-client)"},
    known_launcher{"mpiexec.hydra", "MPICH's mpiexec.hydra (Debian's package mpich)"},
    known_launcher{"prterun", "PRRTE's prterun (which comes with Open MPI 5)"}};

/// A link to this program is passed over.
std::optional<fs::path> find_on_path(const char* name) {
  for (const std::string& folder : split(program().variable("PATH"), ":")) {
    std::optional<fs::path> file = find_program(name, folder.empty() ? "." : folder);
    std::error_code ignored;
    if (file && !fs::equivalent(*file, "/proc/self/exe", ignored)) return file;
  }
  return std::nullopt;
}

std::vector<cluster_launcher> candidates_for(const job_request& request) {
  using enum cluster_launcher;
  if (!request.hydra_options.empty()) {
    if (request.starter.value_or(hydra) == hydra) return {hydra};
    throw usage_error(fmt::format("{} is for Hydra alone", request.hydra_options.begin()->first));
  }
  if (request.starter) return {*request.starter};
  if (transport::is_set("SLURM_JOB_ID")) return {srun, hydra, prrte};
  if (find_batch_system() > batch_system::slurm) return {hydra, prrte};
  return {hydra, srun, prrte};
}

std::pair<cluster_launcher, fs::path> choose(const job_request& request) {
  std::vector<std::string_view> sources;
  for (const cluster_launcher each : candidates_for(request)) {
    const known_launcher& known = known_launchers.at(static_cast<std::size_t>(each));
    if (const std::optional<fs::path> file = find_on_path(known.file)) return {each, *file};
    sources.emplace_back(known.source);
  }
  throw launch_error(127,
                     fmt::format("to start ranks on other hosts, install {} and put it on PATH",
                                 fmt::join(sources, " or ")));
}

/// No supervisor can do that, since another may have written already.
void empty_shared_files(const output_format& format, const host_list& hosts) {
  for (const std::string& pattern : format.files) {
    if (pattern.empty() || has_field(pattern, "rR")) continue;
    for (unsigned number = 0; number < (has_field(pattern, "hp") ? hosts.size() : 1); ++number)
      const output_file emptied(
          expanded(pattern, {.host = hosts[number].name, .host_number = number}), false);
  }
}

} // namespace

int hand_off(const job_request& request, const plan& where) {
  const auto [which, path] = choose(request);
  const std::vector<std::string> for_each_rank = rank_command(request, where, which);
  inherited_files hosts;
  program command;
  command.arguments = options_for(which, request, where, hosts);
  command.arguments.insert(command.arguments.begin(), path);
  command.arguments.insert(command.arguments.end(), for_each_rank.begin(), for_each_rank.end());
  empty_shared_files(request.format, where.map.used_hosts());
  return run_remote_job(request, command, which);
}

} // namespace herald::launcher
