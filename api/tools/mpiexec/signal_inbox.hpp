#pragma once

#include <csignal>

#include "memory/descriptor.hpp"

namespace herald::launcher {

/// Turns the signals that concern a job into input for the launcher's loop, while it lives.
class signal_inbox {
public:
  signal_inbox();
  signal_inbox(const signal_inbox&) = delete;
  signal_inbox& operator=(const signal_inbox&) = delete;
  ~signal_inbox();

  int fd() const { return file_.get(); }

  /// Returns the number of a signal that has come, or 0 if none has.
  int take() const;

  /// The mask that ranks should start with.
  const sigset_t& original_mask() const { return original_mask_; }

private:
  sigset_t original_mask_{};
  memory::descriptor file_;
};

} // namespace herald::launcher
