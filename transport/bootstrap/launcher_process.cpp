#include "transport/bootstrap/launcher_process.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <fstream>
#include <optional>
#include <string>

#include <fmt/core.h>

namespace herald::transport {
namespace {

/// The rest of the first record that starts with `label`, in one of a process's files.
std::optional<std::string> record_of(pid_t process, const char* file, const std::string& label,
                                     char terminator) {
  std::ifstream records(fmt::format("/proc/{}/{}", process, file));
  for (std::string record; std::getline(records, record, terminator);) {
    if (record.starts_with(label)) return record.substr(label.size());
  }
  return std::nullopt;
}

bool is_pipe_with_unread_bytes(int stream) {
  struct stat facts{};
  int bytes = 0;
  return ::fstat(stream, &facts) == 0 && S_ISFIFO(facts.st_mode) &&
         ::ioctl(stream, FIONREAD, &bytes) == 0 && bytes > 0;
}

} // namespace

pid_t ancestor_without(const char* variable) {
  pid_t ancestor = ::getppid();
  while (record_of(ancestor, "environ", fmt::format("{}=", variable), '\0'))
    ancestor = std::stoi(record_of(ancestor, "status", "PPid:", '\n').value_or("0"));
  return ancestor;
}

/// Only a process's owner may look at `ns/net`, and Slurm's daemon belongs to root. But anyone may
/// look at the files under `net`, which have other inodes in each namespace.
bool shares_network_with(pid_t process) {
  struct stat ours{};
  struct stat theirs{};
  return ::stat("/proc/thread-self/net/unix", &ours) == 0 &&
         ::stat(fmt::format("/proc/{}/net/unix", process).c_str(), &theirs) == 0 &&
         ours.st_ino == theirs.st_ino;
}

void await_output_read() {
  using std::chrono::steady_clock;
  const steady_clock::time_point deadline = steady_clock::now() + std::chrono::seconds(2);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    // No event says that a pipe is empty. This sleeps 1 ms, and hears only that the reader has
    // gone.
    pollfd reader_gone{stream, 0, 0};
    while (is_pipe_with_unread_bytes(stream) && steady_clock::now() < deadline) {
      if (::poll(&reader_gone, 1, 1) > 0) break;
    }
  }
}

} // namespace herald::transport
