#include "api/tools/mpiexec/spawner_link.hpp"

#include <fcntl.h>

#include <csignal>
#include <cstdlib>
#include <iostream>
#include <sstream>

#include "api/tools/mpiexec/spawning.hpp"
#include "api/tools/mpiexec/text_file.hpp"
#include "memory/os/descriptor.hpp"
#include "transport/bootstrap/environment.hpp"
#include "transport/bootstrap/host_name.hpp"
#include "transport/bootstrap/pmi_wire.hpp"
#include "transport/bootstrap/spawned_jobs.hpp"

namespace herald::launcher {
namespace {

using transport::spawner_socket;
namespace pmi = transport::pmi;

enum class spawner { none, waits, runs } state = spawner::none;

/// The new ranks, and the launcher that starts them, must not take themselves for the old job's.
void forget_launcher() {
  std::vector<std::string> names;
  for (char** each = environ; *each != nullptr; ++each) names.push_back(split(*each, "=").front());
  for (const std::string& name : names) {
    const bool stays =
        name == transport::universe_variable || name.find("_MCA_") != std::string::npos;
    for (const char* start :
         {"PMI_", "PMIX_", "PRTE_", "HYDI_", "MPI_LOCAL", "MPIEXEC_", "OMPI_COMM_WORLD_",
          "SLURM_CPU_BIND", "SLURM_STEP_", "SLURM_DISTRIBUTION", "SLURM_NNODES",
          "SLURM_ARBITRARY_NODELIST", "SLURM_LABELIO"}) {
      if (!stays && name.starts_with(start)) ::unsetenv(name.c_str());
    }
  }
}

} // namespace

job_request take_spawn_order() {
  state = spawner::waits;
  if (memory::checked(::fork(), "starting a process") != 0) ::_exit(0);
  ::closefrom(spawner_socket + 1);
  ::fcntl(spawner_socket, F_SETFD, FD_CLOEXEC);
  sigset_t none;
  sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  std::signal(SIGPIPE, SIG_DFL); // Python ignores it.
  const auto order =
      transport::spawn_request::decode((std::ostringstream() << std::cin.rdbuf()).str());
  forget_launcher();
  ::setenv(transport::parent_variable, pmi::to_hex(order.parent_address).c_str(), 1);

  job_request request;
  request.is_spawned = true;
  request.programs = programs_for(order, {}, 0);
  for (std::size_t i = 0; i < order.commands.size(); ++i) {
    const transport::spawn_request::command& wanted = order.commands[i];
    host_choice& hosts = request.programs[i].hosts;
    if (!wanted.hosts.empty()) hosts.list = wanted.hosts;
    if (!wanted.host_file.empty()) hosts.file = wanted.host_file;
  }
  request.hosts.list = transport::is_set("SLURMD_NODENAME") && order.leaves_this_host()
                           ? std::getenv("SLURMD_NODENAME")
                           : transport::this_host();
  request.abi = abi_option::automatic;
  request.input_rank.reset();
  request.cpus.is_unbound = true;
  request.rank_options = {"--bind-to=none"};
  request.keep_going = program().variable("HERALD_KEEP_GOING") == "on";
  if (request.keep_going) request.rank_options.emplace_back("--keep-going");
  return request;
}

void tell_spawner_of_start() {
  if (state != spawner::waits) return;
  state = spawner::runs;
  pmi::send_line(spawner_socket, "cmd=started");
}

bool tell_spawner_of_failure(const std::string& cause) {
  if (state != spawner::waits) return false;
  state = spawner::none;
  return pmi::send_line(spawner_socket,
                        "cmd=failed cause=" + pmi::to_hex(cause.substr(0, pmi::max_value_bytes)));
}

void watch_spawner(round& next, const std::function<void()>& act) {
  if (state == spawner::none) return;
  next.on_readable(spawner_socket, [act] {
    state = spawner::none;
    // It says only one thing.
    if (!pmi::line_reader().fill(spawner_socket)) act();
  });
}

} // namespace herald::launcher
