#pragma once

#include "tests/support/shell.hpp"

namespace herald::test {

/// `why PID PATTERN` asks until the answer matches, since a job takes a while to get stuck, and
/// prints the last answer. `$inside` may hold a command that runs the tool.
inline constexpr const char* why_functions = R"sh(
why() {
  for ((try = 0; try < 50; ++try)); do
    $inside herald why "$1" >answer 2>&1 || sleep 0.1
    grep -q -- "$2" answer && break
  done
  cat answer
}
)sh";

} // namespace herald::test
