#include "api/tools/mpiexec/world.hpp"

#include <sys/wait.h>

#include <numeric>

#include <fmt/core.h>

#include "api/tools/mpiexec/process_tree.hpp"
#include "transport/bootstrap/environment.hpp"
#include "transport/bootstrap/host_name.hpp"
#include "transport/bootstrap/launcher_sockets.hpp"

namespace herald::launcher {

world::world(unsigned count, std::vector<program> all, std::optional<std::string> parent_address)
    : number(count),
      programs(std::move(all)),
      size(std::transform_reduce(programs.begin(), programs.end(), 0U, std::plus(),
                                 std::mem_fn(&program::ranks))),
      pmi(size, std::move(parent_address)) {}

void world::start_next(rank_setup& setup, unsigned program_number, pipe_ends out, output& streams) {
  const auto next = static_cast<unsigned>(ranks.size());
  pipe_ends error;
  const memory::descriptor socket =
      pmi.add(program_number, programs[program_number].must_run_on_herald);
  setup.streams = {setup.streams[0], out.writer.get(),
                   (streams.format().merges ? out : error).writer.get()};
  setup.pmi_socket = socket.get();
  setup.variables["PMI_FD"] = std::to_string(socket.get());
  setup.variables["PMI_RANK"] = setup.variables["MPI_LOCALRANKID"] = std::to_string(next);
  setup.variables["PMI_SIZE"] = setup.variables["MPI_LOCALNRANKS"] = std::to_string(size);
  setup.variables[transport::program_variable] = std::to_string(program_number);
  setup.variables[transport::handover_variable] = handover_.address();
  const output_origin origin{number, next, size, transport::this_host()};
  streams.add(origin, output::stream::out, std::move(out.reader));
  if (!streams.format().merges) streams.add(origin, output::stream::error, std::move(error.reader));
  ranks.push_back({start_rank(setup)});
}

void world::join(round& next) {
  pmi.join(next);
  handover_.join(next);
}

unsigned world::kill_all() const {
  for (const rank& each : ranks) ::kill(each.process, SIGKILL);
  for (const rank& each : ranks) ::waitpid(each.process, nullptr, 0);
  return static_cast<unsigned>(ranks.size());
}

bool world::note_failing_ranks() {
  bool any_dumps_core = false;
  for (rank& each : ranks) {
    const std::optional<process_status> now = each.running ? status_of(each.process) : std::nullopt;
    if (!now || !now->is_failing) continue;
    each.was_failing = true;
    if (is_dumping_core(each.process)) any_dumps_core = each.was_dumping_core = true;
  }
  return any_dumps_core;
}

std::optional<job_failure> world::failure_from_pmi(unsigned which) const {
  const pmi_server::rank_state& state = pmi.of(which);
  if (!state.abort_status && !state.is_on_other_mpi && state.protocol_error.empty())
    return std::nullopt;
  return place_in_time(launcher::failure_from_pmi(state, name_of(which)), which);
}

std::optional<job_failure> world::failure_from_exit(unsigned which, int status) const {
  const pmi_server::rank_state& state = pmi.of(which);
  const std::string who = fmt::format("{} (process {})", name_of(which), ranks[which].process);
  if (status == 0 && !state.joined && is_spawned())
    return job_failure{1, who + " exited without calling MPI_Init, which its parents wait for"};
  return place_in_time(launcher::failure_from_exit(state, who, status), which);
}

std::optional<job_failure> world::failure_from_absence(unsigned which) const {
  if (!pmi.barrier_awaited() || pmi.of(which).in_barrier) return std::nullopt;
  return launcher::failure_from_absence(name_of(which));
}

/// A rank's links stay open while it writes a core dump, so it may have crashed long before another
/// was lost.
std::optional<job_failure> world::place_in_time(std::optional<job_failure> failure,
                                                unsigned which) const {
  if (!failure) return failure;
  failure->was_under_way = ranks[which].was_failing;
  const std::optional<unsigned> first = pmi.first_lost();
  if (first == which) {
    failure->secondary = pmi.of(which).abort_caused_by_peer;
  } else if (first && (failure->secondary || !ranks[which].was_dumping_core)) {
    blame_earlier_loss(*failure, name_of(*first), ranks[*first].running);
  }
  return failure;
}

std::string world::name_of(unsigned which) const {
  return is_spawned() ? fmt::format("rank {} of spawned job {}", which, number)
                      : fmt::format("rank {}", which);
}

} // namespace herald::launcher
