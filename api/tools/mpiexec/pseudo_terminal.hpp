#pragma once

#include <sys/ioctl.h>

#include <optional>

#include "api/tools/mpiexec/process.hpp"

namespace herald::launcher {

/// The size of the terminal that is this process's standard output, if it is one.
std::optional<winsize> output_terminal();

/// A channel for a rank's standard output. Most languages write each line at once only to a
/// terminal, so given a size it is a pseudo-terminal that passes bytes unchanged. Otherwise, or if
/// the system has none left, it is a pipe.
pipe_ends open_output_channel(const std::optional<winsize>& terminal);

} // namespace herald::launcher
