#include "transport/bootstrap/spawned_jobs.hpp"

#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <array>
#include <cstring>
#include <filesystem>

#include <fmt/core.h>

#include "memory/os/installed_program.hpp"
#include "transport/bootstrap/pmi_wire.hpp"

namespace herald::transport {
namespace {

/// It is made when the library is loaded, and so destroyed after the handler that ends sessions.
struct released_launchers {
  ~released_launchers() {
    for (const memory::socket& each : sockets) {
      if (!each) continue; // In a forked child.
      pollfd end{each.get(), POLLIN, 0};
      memory::uninterrupted([&] { return ::poll(&end, 1, -1); });
    }
  }

  std::mutex mutex;
  std::vector<memory::socket> sockets;
} released;

bool has_ended(const memory::socket& launcher) {
  pollfd end{launcher.get(), POLLIN, 0};
  return ::poll(&end, 1, 0) > 0;
}

/// It forks at once, so that the program never meets it among its children.
void run_mpiexec(int order, int socket, const memory::cpu_set& cpus) {
  std::string path = memory::installed_program("mpiexec");
  std::string option = spawn_option;
  const std::array<char*, 3> arguments{path.data(), option.data(), nullptr};
  posix_spawn_file_actions_t files;
  ::posix_spawn_file_actions_init(&files);
  ::posix_spawn_file_actions_adddup2(&files, order, STDIN_FILENO);
  ::posix_spawn_file_actions_adddup2(&files, socket, spawner_socket);
  const memory::cpu_set own = memory::cpu_set::of(0);
  cpus.bind_this_thread();
  pid_t child = 0;
  const int error = ::posix_spawn(&child, path.c_str(), &files, nullptr, arguments.data(), environ);
  own.bind_this_thread();
  ::posix_spawn_file_actions_destroy(&files);
  if (error != 0)
    throw std::runtime_error(fmt::format("cannot run {}: {}", path, std::strerror(error)));
  memory::uninterrupted([&] { return ::waitpid(child, nullptr, 0); });
}

} // namespace

void spawned_jobs::start(const spawn_request& order, const memory::cpu_set& cpus) {
  const std::string bytes = order.encode();
  const memory::descriptor file(
      memory::checked(::memfd_create("order", MFD_CLOEXEC), "writing the order"));
  memory::checked(::pwrite(file.get(), bytes.data(), bytes.size(), 0), "writing the order");
  auto [ours, theirs] = memory::socket_pair(SOCK_STREAM);
  memory::socket launcher{std::move(ours)};
  run_mpiexec(file.get(), std::exchange(theirs, {}).get(), cpus);

  pmi::line_reader lines;
  std::optional<pmi::line> answer;
  while (!(answer = lines.next())) {
    if (!lines.fill(launcher.get())) throw std::runtime_error("mpiexec has ended with no answer");
  }
  if (answer->command() != "started")
    throw std::runtime_error(pmi::from_hex(answer->find("cause").value_or("")));
  const std::scoped_lock lock(mutex_);
  std::erase_if(launchers_, has_ended);
  launchers_.push_back(std::move(launcher));
}

void spawned_jobs::release() {
  const std::scoped_lock lock(mutex_, released.mutex);
  for (memory::socket& each : std::exchange(launchers_, {})) {
    pmi::send_line(each.get(), "cmd=finalize");
    released.sockets.push_back(std::move(each));
  }
}

} // namespace herald::transport
