#pragma once

// How the supervisors of a job's ranks talk to the mpiexec that has handed the job on. Standard
// error is the one channel back that all launchers have, so reports travel in it as marked
// lines. The other way there are only signals.
//
// A report is a PMI-1 line. Besides the rank's own (see `supervisor_link`), there are these:
//
//   cmd=start [step=JOB.STEP]    The supervisor can take signals.
//   cmd=input bytes=N            So much of Hydra's input has been passed on. Its end counts as 1.
//   cmd=signal number=N          The ranks have been asked to end.
//   cmd=exit status=N process=N host=NAME
//   cmd=done waits=0|1           The launcher has read all the rank's output.

#include <sys/ioctl.h>

#include <chrono>
#include <csignal>
#include <functional>
#include <map>

#include "transport/bootstrap/pmi_wire.hpp"

namespace herald::launcher {

/// Has the supervisors kill what still runs, and exit. All launchers can deliver it.
inline constexpr int release_signal = SIGALRM;

/// Has a supervisor send SIGTERM to its rank. PRRTE would kill the ranks a second after a SIGTERM
/// of its own, but passes this one on.
inline constexpr int ending_signal = SIGURG;

/// What the supervisors are told, through the environment.
struct supervisor_settings {
  static constexpr const char* variable = "MPIEXEC_SUPERVISOR_SETTINGS";

  std::string token; ///< Marks the reports. Empty if none are wanted.
  std::chrono::milliseconds grace{0};
  std::chrono::nanoseconds deadline{0}; ///< Of `--timeout`, by the calendar clock. 0 if none.
  std::optional<winsize> terminal;

  void publish() const;

  /// Also removes them from the environment.
  static supervisor_settings take();
};

class report_writer {
public:
  report_writer(std::string token, unsigned rank) : token_(std::move(token)), rank_(rank) {}

  explicit operator bool() const { return !token_.empty(); }
  void send(const std::string& report);

private:
  const std::string token_;
  const unsigned rank_;
  unsigned sent_ = 0;
};

/// Takes the reports out of the launcher's standard error.
class report_reader {
public:
  using receiver = std::function<void(unsigned rank, const transport::pmi::line& report)>;

  report_reader(const std::string& token, receiver deliver);

  /// Takes the stream's next piece, or an empty one at its end. Returns what is for the user.
  std::string filter(std::string_view piece);

private:
  void take_report(const transport::pmi::line& report);
  std::size_t start_of_label(std::size_t end) const;

  const std::string mark_;
  const receiver deliver_;
  std::string pending_;      ///< It may be the start of a report.
  bool is_mid_line_ = false; ///< Where `pending_` begins.
  std::map<unsigned, int> last_serials_;
};

} // namespace herald::launcher
