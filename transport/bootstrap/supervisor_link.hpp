#pragma once

#include <optional>
#include <string>

namespace herald::transport {

/// In a job that Herald's mpiexec has handed to another launcher, each rank's parent is an mpiexec
/// too: its supervisor. No launcher tells which rank failed first, so the rank tells its
/// supervisor what it would tell Herald's own PMI server, in the same words. No answer comes.
class supervisor_link {
public:
  /// Finds the socket, if this process has inherited one.
  supervisor_link();

  explicit operator bool() const { return socket_ >= 0; }

  /// Never waits. Returns false if the line could not be sent.
  bool tell(const std::string& line) const;

private:
  int socket_ = -1;
};

/// The line for `bootstrap::report_loss`, with the time by this host's steady clock.
std::string loss_report(std::optional<unsigned> rank);

/// The line for `bootstrap::abort`. Other launchers than Herald's ignore the `cause` word.
std::string abort_request(int status, bool caused_by_peer);

} // namespace herald::transport
