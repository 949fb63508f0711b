#include "transport/bootstrap/environment.hpp"

#include <algorithm>
#include <cstdlib>
#include <stdexcept>

#include <fmt/core.h>

#include "transport/bootstrap/pmi_wire.hpp"
#include "transport/bootstrap/scanning.hpp"

namespace herald::transport {

bool is_set(const char* variable) {
  return std::getenv(variable) != nullptr;
}

unsigned number_in(const char* variable) {
  const char* text = std::getenv(variable);
  const std::optional<int> value = pmi::parse_integer(text != nullptr ? text : "");
  if (!value || *value < 0) {
    throw std::runtime_error(fmt::format("the launcher's variable {} should be a number, but is {}",
                                         variable, text != nullptr ? text : "not set"));
  }
  return static_cast<unsigned>(*value);
}

std::vector<unsigned> slurm_counts_in(const char* variable) {
  const char* value = std::getenv(variable);
  std::string_view text = value != nullptr ? value : "";
  std::vector<unsigned> counts;
  do {
    unsigned count = 0;
    unsigned nodes = 1;
    if (!take(text, count) || count == 0) return {};
    if (take(text, "(x") && !(take(text, nodes) && take(text, ")"))) return {};
    if (counts.size() + nodes > max_nodes) return {};
    counts.insert(counts.end(), nodes, count);
  } while (take(text, ","));
  return text.empty() ? counts : std::vector<unsigned>();
}

std::optional<unsigned> slurm_ranks_on_host() {
  const std::vector<unsigned> counts = slurm_counts_in("SLURM_STEP_TASKS_PER_NODE");
  if (!is_set("SLURM_NODEID") || number_in("SLURM_NODEID") >= counts.size()) return std::nullopt;
  return counts[number_in("SLURM_NODEID")];
}

std::string long_variable(const char* variable) {
  std::string text;
  for (unsigned part = 0;; ++part) {
    const char* value = std::getenv(fmt::format("{}_{}", variable, part).c_str());
    if (value == nullptr) return text;
    text += value;
  }
}

void set_long_variable(const char* variable, std::string_view text) {
  constexpr std::size_t part_bytes = 64 << 10;
  for (unsigned part = 0;; ++part) {
    const std::string name = fmt::format("{}_{}", variable, part);
    if (text.empty()) return void(::unsetenv(name.c_str()));
    ::setenv(name.c_str(), std::string(text.substr(0, part_bytes)).c_str(), 1);
    text.remove_prefix(std::min(part_bytes, text.size()));
  }
}

} // namespace herald::transport
