#include "transport/bootstrap/pmi_socket.hpp"

#include <fcntl.h>

#include <stdexcept>
#include <utility>

#include <fmt/core.h>

#include "transport/bootstrap/environment.hpp"
#include "transport/bootstrap/launcher_sockets.hpp"

namespace herald::transport::pmi {
namespace {

std::string command_of(const std::string& request) {
  return request.substr(0, request.find_first_of(" ;"));
}

line accepted(line reply, const std::string& request) {
  if (const int code = reply.integer("rc").value_or(0); code != 0) {
    throw std::runtime_error(
        fmt::format("the launcher refused \"{}\" with code {}", command_of(request), code));
  }
  return reply;
}

} // namespace

launcher_socket::launcher_socket(version spoken)
    : fd_(find_launcher_sockets().pmi), spoken_(spoken) {
  socklen_t length = sizeof launcher_;
  if (::getsockopt(fd_, SOL_SOCKET, SO_PEERCRED, &launcher_, &length) != 0) {
    throw std::runtime_error(fmt::format(
        "PMI_FD={} is not a socket; if this process is a rank's child and not a rank, unset "
        "the PMI_ variables for it",
        number_in("PMI_FD")));
  }
  ::fcntl(fd_, F_SETFD, FD_CLOEXEC);
  owner_ = memory::descriptor(fd_);
}

line launcher_socket::greet() {
  const std::string request = spoken_ == version::one ? "cmd=init pmi_version=1 pmi_subversion=1"
                                                      : "cmd=init pmi_version=2 pmi_subversion=0";
  const std::scoped_lock lock(request_mutex_);
  return accepted(await(request, "response_to_init", version::one), request);
}

line launcher_socket::call(const std::string& request, std::string_view expected) {
  return accepted(ask(request, expected), request);
}

line launcher_socket::ask(const std::string& request, std::string_view expected) {
  const std::scoped_lock lock(request_mutex_);
  return await(request, expected, spoken_);
}

void launcher_socket::barrier() {
  const std::string request = spoken_ == version::one ? "cmd=barrier_in" : "cmd=kvs-fence;";
  accepted(await(request, barrier_end(), spoken_), request);
}

std::string_view launcher_socket::barrier_end() const {
  return spoken_ == version::one ? "barrier_out" : "kvs-fence-response";
}

/// One of the two threads that may be here reads, and leaves the other's reply for it.
line launcher_socket::await(const std::string& request, std::string_view expected, version form) {
  std::unique_lock lock(replies_mutex_);
  gone_ |= !send_line(fd_, request, form);
  std::optional<line>& mine = expected == barrier_end() ? barrier_reply_ : other_reply_;
  while (!mine) {
    if (std::optional<line> reply = reading_ ? std::nullopt : replies_.next(form)) {
      (reply->command() == barrier_end() ? barrier_reply_ : other_reply_) = std::move(reply);
      news_.notify_all();
    } else if (gone_) {
      throw std::runtime_error("the launcher has gone");
    } else if (std::exchange(reading_, true)) {
      news_.wait(lock);
    } else {
      lock.unlock();
      const bool open = replies_.fill(fd_);
      lock.lock();
      reading_ = false;
      gone_ |= !open;
      news_.notify_all();
    }
  }
  line reply = *std::exchange(mine, std::nullopt);
  if (reply.command() != expected) {
    throw std::runtime_error(fmt::format("the launcher answered \"cmd={}\" to \"{}\"",
                                         reply.command(), command_of(request)));
  }
  return reply;
}

} // namespace herald::transport::pmi
