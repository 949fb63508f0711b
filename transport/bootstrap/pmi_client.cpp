#include "transport/bootstrap/pmi_client.hpp"

#include <fcntl.h>
#include <sys/socket.h>

#include <cstdlib>
#include <mutex>
#include <stdexcept>

#include <fmt/core.h>

#include "transport/bootstrap/pmi_wire.hpp"

namespace herald::transport::pmi {
namespace {

unsigned number_in(const char* variable) {
  const char* text = std::getenv(variable);
  const std::optional<int> value = parse_integer(text != nullptr ? text : "");
  if (!value || *value < 0) {
    throw std::runtime_error(fmt::format("the launcher's variable {} should be a number, but is {}",
                                         variable, text != nullptr ? text : "not set"));
  }
  return static_cast<unsigned>(*value);
}

/// The socket belongs to the process, and stays open after `finish`. Its close-on-exec flag both
/// keeps it from children and marks it as used.
class client final : public bootstrap {
public:
  client() : fd_(static_cast<int>(number_in("PMI_FD"))) {
    ucred launcher{};
    socklen_t length = sizeof launcher;
    if (::getsockopt(fd_, SOL_SOCKET, SO_PEERCRED, &launcher, &length) != 0) {
      throw std::runtime_error(fmt::format(
          "PMI_FD={} is not a socket; if this process is a rank's child and not a rank, unset "
          "the PMI_ variables for it",
          fd_));
    }
    if ((::fcntl(fd_, F_GETFD) & FD_CLOEXEC) != 0) {
      throw std::runtime_error("this process has already joined its launcher's job");
    }
    ::fcntl(fd_, F_SETFD, FD_CLOEXEC);

    place_.rank = number_in("PMI_RANK");
    place_.size = number_in("PMI_SIZE");
    if (place_.rank >= place_.size) throw std::runtime_error("PMI_RANK is not below PMI_SIZE");
    const bool knows_host = std::getenv("MPI_LOCALNRANKS") != nullptr;
    place_.ranks_on_host = knows_host ? number_in("MPI_LOCALNRANKS") : place_.size;
    // This rank may be bound to one core, but its launcher has the job's whole share.
    place_.host_cpus = memory::cpu_set::of(0);
    place_.host_cpus.add(memory::cpu_set::of(launcher.pid));

    call("cmd=init pmi_version=1 pmi_subversion=1", "response_to_init");
    store_ = call("cmd=get_my_kvsname", "my_kvsname").find("kvsname").value_or("");
    const int program = call("cmd=get_appnum", "appnum").integer("appnum").value_or(0);
    place_.program = static_cast<unsigned>(std::max(program, 0));
  }

  const job_place& place() const override { return place_; }

  void exchange(const std::string& card) override {
    call(fmt::format("cmd=put kvsname={} key=herald-{} value={}", store_, place_.rank, card),
         "put_result");
    call("cmd=barrier_in", "barrier_out");
  }

  std::string card_of(unsigned rank) override {
    const line reply =
        call(fmt::format("cmd=get kvsname={} key=herald-{}", store_, rank), "get_result");
    return std::string(reply.find("value").value_or(""));
  }

  void finish() override { call("cmd=finalize", "finalize_ack"); }

  /// Takes no lock and awaits no reply. Other launchers ignore the `cause` word.
  void abort(int status, bool caused_by_peer) override {
    send_line(fd_,
              fmt::format("cmd=abort exitcode={}{}", status, caused_by_peer ? " cause=peer" : ""));
  }

private:
  line call(const std::string& request, std::string_view expected) {
    const std::scoped_lock lock(mutex_);
    const bool sent = send_line(fd_, request);
    std::optional<line> reply;
    while (!(reply = replies_.next())) {
      if (!sent || !replies_.fill(fd_)) throw std::runtime_error("the launcher has gone");
    }
    if (reply->command() != expected || reply->integer("rc").value_or(0) != 0) {
      throw std::runtime_error(
          fmt::format("the launcher answered \"{}\" to \"{}\"", reply->text(), request));
    }
    return std::move(*reply);
  }

  int fd_;
  job_place place_;
  std::string store_;
  std::mutex mutex_;
  line_reader replies_;
};

} // namespace

std::unique_ptr<bootstrap> join() {
  return std::make_unique<client>();
}

} // namespace herald::transport::pmi
