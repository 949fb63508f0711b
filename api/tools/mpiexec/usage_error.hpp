#pragma once

#include <stdexcept>

namespace herald::launcher {

/// The command line is wrong, or a file that it names.
struct usage_error : std::runtime_error {
  using runtime_error::runtime_error;
};

} // namespace herald::launcher
