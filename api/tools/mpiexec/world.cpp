#include "api/tools/mpiexec/world.hpp"

#include <sys/wait.h>

#include <cstring>
#include <numeric>

#include <fmt/core.h>

#include "transport/bootstrap/environment.hpp"

namespace herald::launcher {

std::string signal_name(int number) {
  const char* name = ::sigabbrev_np(number);
  return name != nullptr ? fmt::format("SIG{} ({})", name, ::strsignal(number))
                         : fmt::format("signal {}", number);
}

world::world(unsigned count, std::vector<program> all, std::optional<std::string> invitation)
    : number(count),
      programs(std::move(all)),
      size(std::transform_reduce(programs.begin(), programs.end(), 0U, std::plus(),
                                 std::mem_fn(&program::ranks))),
      pmi(size, std::move(invitation)) {}

void world::start_next(rank_setup& setup, unsigned program_number, output& streams) {
  const auto next = static_cast<unsigned>(ranks.size());
  pipe_ends out;
  pipe_ends error;
  const memory::descriptor socket = pmi.add(program_number);
  setup.streams = {setup.streams[0], out.writer.get(), error.writer.get()};
  setup.pmi_socket = socket.get();
  setup.variables["PMI_FD"] = std::to_string(socket.get());
  setup.variables["PMI_RANK"] = setup.variables["MPI_LOCALRANKID"] = std::to_string(next);
  setup.variables["PMI_SIZE"] = setup.variables["MPI_LOCALNRANKS"] = std::to_string(size);
  setup.variables[transport::program_variable] = std::to_string(program_number);
  ranks.push_back({start_rank(setup)});
  streams.add(number, next, output::stream::out, std::move(out.reader));
  streams.add(number, next, output::stream::error, std::move(error.reader));
}

unsigned world::kill_all() const {
  for (const rank& each : ranks) ::kill(each.process, SIGKILL);
  for (const rank& each : ranks) ::waitpid(each.process, nullptr, 0);
  return static_cast<unsigned>(ranks.size());
}

std::optional<int> world::reap(unsigned which) {
  int status = 0;
  if (!ranks[which].running || ::waitpid(ranks[which].process, &status, WNOHANG) <= 0)
    return std::nullopt;
  ranks[which].running = false;
  pmi.catch_up(which);
  return status;
}

std::optional<verdict> world::judge_words(unsigned which) const {
  const pmi_server::standing& state = pmi.of(which);
  if (state.abort_status) {
    const int code = *state.abort_status;
    return verdict{code != 0 && code % 256 == 0 ? 1 : code & 255,
                   fmt::format("{} aborted the job with status {}", name_of(which), code),
                   state.abort_caused_by_peer};
  }
  if (state.protocol_error.empty()) return std::nullopt;
  return verdict{
      1, fmt::format("{} broke the PMI protocol: {}", name_of(which), state.protocol_error)};
}

std::optional<verdict> world::judge_exit(unsigned which, int status) const {
  const pmi_server::standing& state = pmi.of(which);
  const std::string who = fmt::format("{} (process {})", name_of(which), ranks[which].process);
  if (WIFSIGNALED(status)) {
    return verdict{128 + WTERMSIG(status),
                   fmt::format("{} was killed by {}", who, signal_name(WTERMSIG(status)))};
  }
  if (const int code = WEXITSTATUS(status); code != 0)
    return verdict{code, fmt::format("{} exited with status {}", who, code), false,
                   state.finalized};
  if (state.joined && !state.finalized)
    return verdict{1, who + " exited without calling MPI_Finalize"};
  if (!state.joined && is_spawned())
    return verdict{1, who + " exited without calling MPI_Init, which its parents wait for"};
  return std::nullopt;
}

std::optional<verdict> world::judge_absence(unsigned which) const {
  if (!pmi.barrier_awaited() || pmi.of(which).in_barrier) return std::nullopt;
  return verdict{1,
                 name_of(which) + " exited without calling MPI_Init, in which others wait for it"};
}

std::string world::name_of(unsigned which) const {
  return is_spawned() ? fmt::format("rank {} of spawned job {}", which, number)
                      : fmt::format("rank {}", which);
}

} // namespace herald::launcher
