#include "api/tools/mpiexec/output_format.hpp"

#include <chrono>

#include <fmt/chrono.h>

namespace herald::launcher {
namespace {

const std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();

std::string field(char letter, const output_origin& origin) {
  switch (letter) {
    case 'r': return std::to_string(origin.rank);
    case 'R': return fmt::format("{:0{}}", origin.rank, std::to_string(origin.size - 1).size());
    case 'g': return std::to_string(origin.job);
    case 'G': return origin.job != 0 ? fmt::format("{}.", origin.job) : "";
    case 'J': return std::to_string(origin.job + 1);
    case 'h': return origin.host;
    case 'p': return std::to_string(origin.host_number);
    case 't':
      return fmt::format(
          "{:.6f}",
          std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    case '%': return "%";
    default: return {'%', letter};
  }
}

} // namespace

bool has_field(std::string_view pattern, std::string_view letters) {
  for (std::size_t i = 0; i + 1 < pattern.size(); ++i) {
    if (pattern[i] == '%' && letters.find(pattern[++i]) != std::string_view::npos) return true;
  }
  return false;
}

std::string expanded(std::string_view pattern, const output_origin& origin) {
  std::string text;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] == '%' && i + 1 < pattern.size()) {
      text += field(pattern[++i], origin);
    } else {
      text += pattern[i];
    }
  }
  return text;
}

std::string line_start(const output_format& format, const output_origin& origin) {
  if (!format.has_timestamps) return expanded(format.prefix, origin);
  using std::chrono::system_clock;
  const system_clock::time_point now = system_clock::now();
  return fmt::format("[{:%F %T}.{:03}] {}", fmt::localtime(system_clock::to_time_t(now)),
                     now.time_since_epoch() / std::chrono::milliseconds(1) % 1000,
                     expanded(format.prefix, origin));
}

} // namespace herald::launcher
