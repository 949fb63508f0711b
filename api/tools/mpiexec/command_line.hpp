#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace herald::launcher {

/// One of the parts between colons.
struct program {
  unsigned ranks = 0; ///< 0 for one on each core.
  std::vector<std::string> arguments;
  std::map<std::string, std::string> environment;
  std::string directory;
};

struct job_request {
  enum class purpose { run, help, version } what = purpose::run;
  std::vector<program> programs;
  std::optional<std::chrono::duration<double>> timeout;
  bool tag_output = false;
  bool bind = true;
};

struct usage_error : std::runtime_error {
  using runtime_error::runtime_error;
};

extern const char* const usage;

/// The grammar is MPI's own, with long options behind one dash and `:` between programs, which
/// option libraries do not parse. Throws `usage_error`.
job_request parse_command_line(std::span<char* const> words);

} // namespace herald::launcher
