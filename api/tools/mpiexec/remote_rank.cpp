#include "api/tools/mpiexec/remote_rank.hpp"

#include <cstdlib>
#include <filesystem>

#include <fmt/core.h>

#include "api/tools/mpiexec/process.hpp"
#include "api/tools/mpiexec/supervisor.hpp"
#include "memory/machine/topology.hpp"
#include "transport/bootstrap/environment.hpp"

namespace herald::launcher {
namespace {

using transport::number_in;

constexpr std::string_view of_srun = "--rank-of-srun";
constexpr std::string_view of_hydra = "--rank-of-hydra";

/// Both launchers take a lone colon for their own separator, so it travels behind this.
constexpr char escape = '+';

std::string escaped(const std::string& word) {
  return word == ":" || word.starts_with(escape) ? escape + word : word;
}

/// The same shares as on one host. Hydra's own binding needs a share's size in advance.
void bind_under_hydra() {
  const auto shares = memory::topology().share_between(number_in("MPI_LOCALNRANKS"));
  if (!shares.empty()) shares.at(number_in("MPI_LOCALRANKID")).bind_this_thread();
}

[[noreturn]] void run_rank(const job_request& request, unsigned rank, cluster_launcher starter) {
  unsigned end = 0;
  for (std::size_t number = 0; number < request.programs.size(); ++number) {
    const program& what = request.programs[number];
    end += what.ranks;
    if (rank >= end) continue;
    for (const auto& [name, value] : what.environment) ::setenv(name.c_str(), value.c_str(), 1);
    ::setenv(transport::program_variable, std::to_string(number).c_str(), 1);
    supervise(request, what, rank, starter);
  }
  throw launch_error(1, fmt::format("rank {} was started for a job of {}", rank, end));
}

} // namespace

std::vector<std::string> rank_command(const job_request& request, cluster_launcher starter) {
  std::vector<std::string> words{
      std::filesystem::read_symlink("/proc/self/exe"),
      std::string(starter == cluster_launcher::srun ? of_srun : of_hydra)};
  if (!request.bind) words.emplace_back("--bind-to=none");
  if (request.keep_going) words.emplace_back("--keep-going");
  for (const program& each : request.programs) {
    if (&each != &request.programs.front()) words.push_back(escaped(":"));
    words.push_back(fmt::format("-n={}", each.ranks));
    if (!each.directory.empty()) words.push_back("-wdir=" + each.directory);
    for (const auto& [name, value] : each.environment)
      words.push_back(fmt::format("-env={}={}", name, value));
    words.emplace_back("--");
    for (const std::string& argument : each.arguments) words.push_back(escaped(argument));
  }
  return words;
}

void supervise_rank_if_asked(std::span<char* const> words) {
  if (words.empty() || (words.front() != of_srun && words.front() != of_hydra)) return;
  std::vector<char*> plain;
  for (char* word : words.subspan(1)) plain.push_back(*word == escape ? word + 1 : word);
  const job_request request = parse_command_line(plain);
  if (words.front() == of_srun)
    run_rank(request, number_in("SLURM_PROCID"), cluster_launcher::srun);
  if (request.bind) bind_under_hydra();
  run_rank(request, number_in("PMI_RANK"), cluster_launcher::hydra);
}

} // namespace herald::launcher
