#include "transport/bootstrap/pmi_client.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <stdexcept>
#include <utility>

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

/// The process's one line to its launcher, which all its runtimes share. The launcher hears `init`
/// when the first of them joins, and `finalize` when the last one leaves.
class launcher_line {
public:
  launcher_line() : fd_(static_cast<int>(number_in("PMI_FD"))) {
    socklen_t length = sizeof launcher_;
    if (::getsockopt(fd_, SOL_SOCKET, SO_PEERCRED, &launcher_, &length) != 0) {
      throw std::runtime_error(fmt::format(
          "PMI_FD={} is not a socket; if this process is a rank's child and not a rank, unset "
          "the PMI_ variables for it",
          fd_));
    }
    ::fcntl(fd_, F_SETFD, FD_CLOEXEC);
  }

  pid_t launcher() const { return launcher_.pid; }

  void join() {
    if (::getpid() != process_)
      throw std::runtime_error("this process is a rank's child, and not a rank");
    const std::scoped_lock lock(members_mutex_);
    if (members_ == 0) call("cmd=init pmi_version=1 pmi_subversion=1", "response_to_init");
    ++members_;
  }

  void leave(bool in_good_order) {
    const std::scoped_lock lock(members_mutex_);
    if (--members_ == 0 && in_good_order) call("cmd=finalize", "finalize_ack");
  }

  /// Runs `publish(round)` and waits for all ranks to have done so. Rounds are counted from 0.
  template <class Publish>
  void exchange(Publish publish) {
    const std::scoped_lock lock(barrier_mutex_);
    publish(rounds_++);
    await("cmd=barrier_in", "barrier_out");
  }

  /// A running runtime may need a peer's card while a new one waits in a barrier, which that very
  /// peer has yet to reach. So the barrier does not hold up other requests.
  line call(const std::string& request, std::string_view expected) {
    const std::scoped_lock lock(request_mutex_);
    return await(request, expected);
  }

  void tell(const std::string& request) const { send_line(fd_, request); }

private:
  /// One of the two threads that may be here reads, and leaves the other's reply for it.
  line await(const std::string& request, std::string_view expected) {
    std::unique_lock lock(replies_mutex_);
    gone_ |= !send_line(fd_, request);
    std::optional<line>& mine = expected == "barrier_out" ? barrier_reply_ : other_reply_;
    while (!mine) {
      if (std::optional<line> reply = reading_ ? std::nullopt : replies_.next()) {
        (reply->command() == "barrier_out" ? barrier_reply_ : other_reply_) = std::move(reply);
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
    if (reply.command() != expected || reply.integer("rc").value_or(0) != 0) {
      throw std::runtime_error(
          fmt::format("the launcher answered \"{}\" to \"{}\"", reply.text(), request));
    }
    return reply;
  }

  const int fd_;
  const pid_t process_ = ::getpid();
  ucred launcher_{};

  std::mutex members_mutex_;
  unsigned members_ = 0;
  std::mutex barrier_mutex_;
  unsigned rounds_ = 0;
  std::mutex request_mutex_;

  std::mutex replies_mutex_;
  std::condition_variable news_;
  line_reader replies_;
  std::optional<line> barrier_reply_;
  std::optional<line> other_reply_;
  bool reading_ = false;
  bool gone_ = false;
};

class client final : public bootstrap {
public:
  explicit client(launcher_line& launcher) : launcher_(launcher) {
    place_.rank = number_in("PMI_RANK");
    place_.size = number_in("PMI_SIZE");
    if (place_.rank >= place_.size) throw std::runtime_error("PMI_RANK is not below PMI_SIZE");
    const bool knows_host = std::getenv("MPI_LOCALNRANKS") != nullptr;
    place_.ranks_on_host = knows_host ? number_in("MPI_LOCALNRANKS") : place_.size;
    // This rank may be bound to one core, but its launcher has the job's whole share.
    place_.host_cpus = memory::cpu_set::of(0);
    place_.host_cpus.add(memory::cpu_set::of(launcher_.launcher()));

    launcher_.join();
    store_ = launcher_.call("cmd=get_my_kvsname", "my_kvsname").find("kvsname").value_or("");
    const int program = launcher_.call("cmd=get_appnum", "appnum").integer("appnum").value_or(0);
    place_.program = static_cast<unsigned>(std::max(program, 0));
  }

  client(const client&) = delete;
  client& operator=(const client&) = delete;
  ~client() override {
    if (!finished_) launcher_.leave(false);
  }

  const job_place& place() const override { return place_; }

  void exchange(const std::string& card) override {
    launcher_.exchange([&](unsigned round) {
      round_ = round;
      launcher_.call(fmt::format("cmd=put {} value={}", key_of(place_.rank), card), "put_result");
    });
  }

  std::string card_of(unsigned rank) override {
    return std::string(
        launcher_.call("cmd=get " + key_of(rank), "get_result").find("value").value_or(""));
  }

  void finish() override {
    finished_ = true;
    launcher_.leave(true);
  }

  /// Takes no lock and awaits no reply. Other launchers ignore the `cause` word.
  void abort(int status, bool caused_by_peer) override {
    launcher_.tell(
        fmt::format("cmd=abort exitcode={}{}", status, caused_by_peer ? " cause=peer" : ""));
  }

private:
  std::string key_of(unsigned rank) const {
    return fmt::format("kvsname={} key=herald-{}-{}", store_, round_, rank);
  }

  launcher_line& launcher_;
  job_place place_;
  std::string store_;
  bool finished_ = false;
  unsigned round_ = 0; ///< Which of the process's runtimes this is.
};

} // namespace

std::unique_ptr<bootstrap> join() {
  // Never destroyed, since a runtime may stop after `main` has returned.
  static auto* const launcher = new launcher_line;
  return std::make_unique<client>(*launcher);
}

} // namespace herald::transport::pmi
