#pragma once

#include <csignal>
#include <initializer_list>
#include <optional>

#include "memory/os/descriptor.hpp"

namespace herald::launcher {

/// Turns the signals that concern a job into input for the launcher's loop, while it lives.
class signal_inbox {
public:
  struct arrival {
    int number;
    pid_t sender; ///< For SIGCHLD, the first child to change since the last one.

    bool asks_to_end() const {
      return number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT;
    }
  };

  /// It takes the signals in `also` too.
  explicit signal_inbox(std::initializer_list<int> also = {});
  signal_inbox(const signal_inbox&) = delete;
  signal_inbox& operator=(const signal_inbox&) = delete;
  ~signal_inbox();

  int fd() const { return file_.get(); }

  /// Returns a signal that has come, if one has.
  std::optional<arrival> take() const;

  /// The mask that ranks should start with.
  const sigset_t& original_mask() const { return original_mask_; }

private:
  sigset_t original_mask_{};
  memory::descriptor file_;
};

} // namespace herald::launcher
