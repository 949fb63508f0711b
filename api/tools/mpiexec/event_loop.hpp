#pragma once

#include <poll.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <vector>

namespace herald::launcher {

using clock = std::chrono::steady_clock;

inline constexpr clock::time_point never = clock::time_point::max();

/// One round of the launcher's loop. Each part says afresh what it waits for, so back-pressure is
/// just not asking. It uses `poll` because the launcher's own streams may be regular files.
class round {
public:
  void on_readable(int fd, std::function<void()> action) { add(fd, POLLIN, std::move(action)); }
  void on_writable(int fd, std::function<void()> action) { add(fd, POLLOUT, std::move(action)); }
  void end_by(clock::time_point time) { deadline_ = std::min(deadline_, time); }

  /// Waits, and runs the action of each descriptor that is ready. No action may close another's.
  void run() {
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(deadline_ - clock::now()).count();
    const int timeout =
        deadline_ == never ? -1 : static_cast<int>(std::clamp<long>(left, 0, 1'000'000));
    if (::poll(fds_.data(), fds_.size(), timeout) <= 0) return;
    for (std::size_t i = 0; i < fds_.size(); ++i) {
      if (fds_[i].revents != 0) actions_[i]();
    }
  }

private:
  void add(int fd, short events, std::function<void()> action) {
    fds_.push_back({fd, events, 0});
    actions_.push_back(std::move(action));
  }

  std::vector<pollfd> fds_;
  std::vector<std::function<void()>> actions_;
  clock::time_point deadline_ = never;
};

} // namespace herald::launcher
