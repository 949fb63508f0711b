#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>

#include <fmt/core.h>

#include "api/settings/settings.hpp"

namespace herald::config {
namespace {

/// The fewest single-letter changes that turn one name into the other, whatever their case.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const bool same = std::toupper(static_cast<unsigned char>(letter)) == b[j - 1];
      diagonal =
          std::exchange(row[j], std::min({row[j] + 1, row[j - 1] + 1, diagonal + (same ? 0 : 1)}));
    }
  }
  return row.back();
}

bool is_known(std::string_view name) {
  return std::ranges::find(all_settings(), name, &setting::name) != all_settings().end();
}

std::string unknown(std::string_view name) {
  const setting& nearest = *std::ranges::min_element(
      all_settings(), {}, [&](const setting& each) { return edit_distance(name, each.name); });
  return fmt::format("{} is not a setting; did you mean {}?", name, nearest.name);
}

} // namespace

loaded load(const text_map& overrides) {
  loaded result;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::size_t equals = text.find('=');
    if (!text.starts_with("HERALD_") || equals == std::string_view::npos) continue;
    const std::string name(text.substr(0, equals));
    if (!is_known(name)) {
      result.warnings.push_back(unknown(name));
    } else if (equals + 1 < text.size()) { // Shell scripts use an empty value for "not set".
      result.given[name] = text.substr(equals + 1);
    }
  }
  for (const auto& [name, value] : overrides) {
    if (!is_known(name)) throw bad_setting(unknown(name));
    result.given[name] = value;
  }
  for (const setting& each : all_settings()) {
    const auto given = result.given.find(std::string(each.name));
    const std::string_view value = given != result.given.end() ? given->second : each.default_value;
    try {
      each.apply(result.values, value);
    } catch (const bad_value& accepted) {
      throw bad_setting(
          fmt::format("{} is \"{}\", but must be {}", each.name, value, accepted.what()));
    }
  }
  return result;
}

} // namespace herald::config
