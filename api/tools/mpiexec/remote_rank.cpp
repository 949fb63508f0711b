#include "api/tools/mpiexec/remote_rank.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>

#include <fmt/core.h>

#include "api/tools/mpiexec/escort.hpp"
#include "api/tools/mpiexec/process.hpp"
#include "memory/topology.hpp"
#include "transport/bootstrap/environment.hpp"
#include "transport/bootstrap/launcher_process.hpp"
#include "transport/bootstrap/pmi_wire.hpp"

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

/// Whatever its options, Hydra kills a host's ranks when a signal has ended one, and sends the
/// others SIGUSR1. So this returns in a child, and the parent turns its end into an exit status.
/// Hydra's own signals go to the whole process group.
void hide_death_from_hydra() {
  std::signal(SIGUSR1, SIG_IGN);
  const pid_t child = memory::checked(::fork(), "starting a rank");
  if (child == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    return;
  }
  sigset_t all;
  sigfillset(&all);
  ::sigprocmask(SIG_SETMASK, &all, nullptr);
  int status = 0;
  ::waitpid(child, &status, 0);
  std::_Exit(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
}

[[noreturn]] void become_rank(const job_request& request, unsigned rank) {
  if (rank == 0 || rank + 1 == request.ranks())
    explain_at_time_limit(rank == 0 ? speaker::first : speaker::stand_in);
  unsigned end = 0;
  for (std::size_t number = 0; number < request.programs.size(); ++number) {
    const program& what = request.programs[number];
    end += what.ranks;
    if (rank >= end) continue;
    for (const auto& [name, value] : what.environment) ::setenv(name.c_str(), value.c_str(), 1);
    ::setenv(transport::program_variable, std::to_string(number).c_str(), 1);
    become_program(what);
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

void become_rank_if_asked(std::span<char* const> words) {
  if (words.empty() || (words.front() != of_srun && words.front() != of_hydra)) return;
  std::vector<char*> plain;
  for (char* word : words.subspan(1)) plain.push_back(*word == escape ? word + 1 : word);
  const job_request request = parse_command_line(plain);
  if (words.front() == of_srun) become_rank(request, number_in("SLURM_PROCID"));
  if (request.bind) bind_under_hydra();
  if (request.keep_going) hide_death_from_hydra();
  try {
    become_rank(request, number_in("PMI_RANK"));
  } catch (const launch_error& failure) {
    // Hydra would leave the other ranks waiting for this one. It may kill before the next word.
    fmt::print(stderr, "mpiexec: {}\n", failure.what());
    transport::await_output_read();
    transport::pmi::send_line(static_cast<int>(number_in("PMI_FD")),
                              fmt::format("cmd=abort exitcode={}", failure.status));
    std::_Exit(failure.status);
  }
}

} // namespace herald::launcher
