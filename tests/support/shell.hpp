#pragma once

#include <string>

namespace herald::test {

struct finished {
  int status;
  std::string out;
  std::string error;
};

/// Runs a bash script in an empty folder of its own, with the build's programs on the path and
/// `$BUILD` and `$SOURCE` set.
finished shell(const std::string& script, int limit_seconds = 120);

} // namespace herald::test
