#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include <fmt/core.h>

namespace herald::watch {

using table = std::vector<std::vector<std::string>>;

/// All but the last column are aligned to the right.
inline std::string laid_out(const table& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i + 1 < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) text += fmt::format("  {:>{}}", row[i], widths[i]);
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

} // namespace herald::watch
