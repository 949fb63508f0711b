#include <fcntl.h>

#include <cstdio>

#include <fmt/core.h>

#include "actors/client/checkpoint/folder.hpp"
#include "api/tools/mpiexec/abi.hpp"
#include "api/tools/mpiexec/command_line.hpp"
#include "api/tools/mpiexec/hand_off.hpp"
#include "api/tools/mpiexec/ipv6_hosts.hpp"
#include "api/tools/mpiexec/job.hpp"
#include "api/tools/mpiexec/job_control.hpp"
#include "api/tools/mpiexec/options.hpp"
#include "api/tools/mpiexec/output.hpp"
#include "api/tools/mpiexec/process.hpp"
#include "api/tools/mpiexec/remote_rank.hpp"
#include "api/tools/mpiexec/spawner_link.hpp"
#include "api/tools/mpiexec/spawning.hpp"
#include "transport/bootstrap/environment.hpp"
#include "transport/bootstrap/spawned_jobs.hpp"

namespace herald::launcher {
namespace {

/// A closed standard stream would lend its number to the next pipe.
void fill_standard_streams() {
  for (int stream = 0; stream < 3; ++stream) {
    if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", O_RDWR);
  }
}

/// Tells all ranks which checkpoint to restart from. Each of them checks its own part of it.
void prepare_restart(job_request& request) {
  const actors::checkpoint::stored_checkpoint wave =
      actors::checkpoint::find_checkpoint(request.restart_from);
  if (request.ranks() == 0) request.programs.front().ranks = wave.label.ranks;
  if (request.ranks() != wave.label.ranks) {
    throw usage_error(fmt::format("the checkpoint is of {} ranks, but {} are asked for",
                                  wave.label.ranks, request.ranks()));
  }
  for (program& each : request.programs)
    each.environment["HERALD_RESTART"] = std::filesystem::absolute(wave.place);
}

/// Other hosts' cores are shown only if options choose them, since this host may be unlike those.
void print_plan(const job_request& request, const plan& where, const memory::topology& machine) {
  std::string text = where.map.text();
  const host_share share = first_share(where);
  if (where.is_local) {
    text += host_bindings(request.cpus, share, machine).all_lines();
  } else if (!request.cpus.is_default() || !share.slot_lists.empty() ||
             !share.place.binding.empty()) {
    text += fmt::format("If {} is like this host:\n", share.place.name);
    try {
      text += host_bindings(request.cpus, share, machine).all_lines();
    } catch (const usage_error& failure) {
      text += fmt::format("{}\n", failure.what());
    }
  }
  if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot write the map");
}

int run_here(const job_request& request, const plan& where, const memory::topology& machine,
             record_collector& records) {
  const host_share share = first_share(where);
  const host_bindings bindings(request.cpus, share, machine);
  for (std::size_t rank = 0; request.reports_bindings && rank < share.ranks.size(); ++rank)
    fmt::print(stderr, "mpiexec: {}", bindings.line_for(rank));
  announce_universe(request.ranks(), machine.cores());
  return run_job(request, bindings, records);
}

int run(job_request request) {
  if (!request.restart_from.empty()) prepare_restart(request);
  const memory::topology machine;
  const plan where = make_plan(request, machine);
  if (request.dry_run || request.shows_map) print_plan(request, where, machine);
  if (request.dry_run) return 0;
  suit_programs_to_abi(request);
  if (!request.input_rank)
    ::dup2(memory::descriptor(::open("/dev/null", O_RDONLY)).get(), STDIN_FILENO);
  record_collector records(request, where.is_local);
  const int status =
      where.is_local ? run_here(request, where, machine, records) : hand_off(request, where);
  try {
    const std::string words = records.finish();
    if (status >= timeout_status) { // It was told to end.
      say_without_blocking(words);
    } else {
      std::fputs(words.c_str(), stderr);
    }
    return status;
  } catch (const std::system_error& failure) {
    std::fprintf(stderr, "mpiexec: %s\n", failure.what());
    return status != 0 ? status : 1;
  }
}

int run(std::span<char* const> words) {
  supervise_rank_if_asked(words);
  become_ssh_if_asked(words);
  if (tools::write_reference_if_asked(words, reference)) return 0;
  if (words.size() == 1 && words[0] == std::string_view(transport::spawn_option)) {
    const int status = run(take_spawn_order());
    tell_spawner_of_failure(fmt::format("the launcher has exited with status {}", status));
    return status;
  }
  ::unsetenv(transport::parent_variable); // This launcher may be the child of a spawned rank.
  job_request request = parse_command_line(words);
  if (request.what == job_request::purpose::run) return run(std::move(request));
  fmt::print("{}", request.what == job_request::purpose::help ? help_text()
                                                              : "mpiexec (Herald) " HERALD_VERSION
                                                                "\n");
  return 0;
}

int complain(const std::exception& failure, int status, const char* advice = "") {
  if (!tell_spawner_of_failure(failure.what()))
    std::fprintf(stderr, "mpiexec: %s%s\n", failure.what(), advice);
  return status;
}

} // namespace
} // namespace herald::launcher

int main(int argc, char** argv) {
  using namespace herald::launcher;
  fill_standard_streams();
  try {
    return run(std::span(argv + 1, argv + argc));
  } catch (const usage_error& failure) {
    return complain(failure, 2, "; see mpiexec --help");
  } catch (const launch_error& failure) {
    return complain(failure, failure.status);
  } catch (const std::exception& failure) {
    return complain(failure, 1);
  }
}
