#pragma once

#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

namespace herald::test {

/// If one of the programs is missing, it says that the test is skipped.
inline bool is_installed(const std::string& programs) {
  if (shell("type " + programs).status == 0) return true;
  WARN("SKIPPED: not installed: " << programs);
  return false;
}

} // namespace herald::test
