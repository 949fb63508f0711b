#pragma once

#include <sys/types.h>

#include <optional>

namespace herald::tools::top {

struct options {
  std::optional<pid_t> process; ///< A rank or a launcher. Without one, all the user's jobs.
  double interval_seconds = 1;
  bool once = false;
};

/// Shows jobs until the user quits, or prints one frame of each if there is no terminal to show
/// them on. Throws `std::runtime_error`, in words for the user.
void run(const options& given);

} // namespace herald::tools::top
