#pragma once

#include <string>

#include "api/tools/mpiexec/event_loop.hpp"
#include "api/tools/mpiexec/process.hpp"

namespace herald::launcher {

/// Rank 0's standard input. A file or a pipe is simply inherited. A terminal is relayed through a
/// pipe, because the ranks' process group is not its foreground and may not read it.
class terminal_input {
public:
  terminal_input();

  /// The descriptor to give rank 0, until `started` is called.
  int for_rank() const { return relay_ ? relay_->reader.get() : STDIN_FILENO; }
  void started();

  void join(round& next);

private:
  std::optional<pipe_ends> relay_;
  std::string typed_;
};

} // namespace herald::launcher
