#include "api/settings/values.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <optional>

#include <fmt/format.h>

namespace herald::config {
namespace {

struct unit {
  std::string_view name;
  std::uint64_t factor;
};

/// Ignores case and the blanks around a value, which scripts and job files often add.
std::string normalised(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos) return {};
  std::string result(text.substr(first, text.find_last_not_of(" \t\r\n") + 1 - first));
  for (char& each : result)
    each = static_cast<char>(std::tolower(static_cast<unsigned char>(each)));
  return result;
}

std::optional<std::uint64_t> quantity(std::string_view raw, std::span<const unit> units,
                                      std::uint64_t limit) {
  const std::string text = normalised(raw);
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const auto found = std::ranges::find(units, normalised(end), &unit::name);
  if (error != std::errc() || found == units.end() || number > limit / found->factor)
    return std::nullopt;
  return number * found->factor;
}

} // namespace

std::size_t parse_size(std::string_view text, std::size_t max_bytes) {
  static constexpr std::array<unit, 11> units{{{"", 1},
                                               {"b", 1},
                                               {"k", 1 << 10},
                                               {"kb", 1 << 10},
                                               {"kib", 1 << 10},
                                               {"m", 1 << 20},
                                               {"mb", 1 << 20},
                                               {"mib", 1 << 20},
                                               {"g", 1 << 30},
                                               {"gb", 1 << 30},
                                               {"gib", 1 << 30}}};
  if (const auto bytes = quantity(text, units, max_bytes)) return *bytes;
  throw bad_value(fmt::format("a size of up to {} bytes, such as 4096, 64KiB or 8MiB", max_bytes));
}

std::size_t parse_count(std::string_view text) {
  static constexpr std::array<unit, 1> units{{{"", 1}}};
  if (const auto count = quantity(text, units, ~std::uint64_t{0})) return *count;
  throw bad_value("a whole number that is not negative");
}

std::chrono::nanoseconds parse_duration(std::string_view text) {
  static constexpr std::array<unit, 4> units{
      {{"ns", 1}, {"us", 1'000}, {"ms", 1'000'000}, {"s", 1'000'000'000}}};
  constexpr std::chrono::nanoseconds day = std::chrono::hours(24);
  if (normalised(text) == "0") return {};
  if (const auto time = quantity(text, units, day.count())) return std::chrono::nanoseconds(*time);
  throw bad_value("a time of up to a day, in ns, us, ms or s, such as 200us");
}

bool parse_flag(std::string_view text) {
  static constexpr std::array<std::string_view, 8> words{"off",   "on",   "0",  "1",
                                                         "false", "true", "no", "yes"};
  return parse_choice(text, words) % 2 == 1;
}

std::string parse_listening_address(std::string_view text) {
  static constexpr std::array<unit, 1> units{{{"", 1}}};
  const std::string whole = normalised(text);
  if (whole == "off") return {};
  const std::size_t colon = whole.rfind(':');
  const std::string host = colon == std::string::npos ? "127.0.0.1" : whole.substr(0, colon);
  const auto port = quantity(whole.substr(colon + 1), units, 65535);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (port && !host.empty() && (bracketed || host.find_first_of(":/[] ") == std::string::npos))
    return fmt::format("{}:{}", host, *port);
  throw bad_value("off, a port such as 9464, or an address such as 0.0.0.0:9464 or [::1]:9464");
}

std::size_t parse_choice(std::string_view text, std::span<const std::string_view> choices) {
  const auto found = std::ranges::find(choices, normalised(text));
  if (found == choices.end()) throw bad_value(fmt::format("one of {}", fmt::join(choices, ", ")));
  return static_cast<std::size_t>(found - choices.begin());
}

selection::selection(std::string_view text, std::span<const std::string_view> names) {
  const std::string list = normalised(text);
  if (list.empty() || list == "all") return;
  excludes_ = list.starts_with('^');
  for (std::size_t start = excludes_ ? 1 : 0; start <= list.size();) {
    const std::size_t end = std::min(list.find(',', start), list.size());
    const auto found = std::ranges::find(names, normalised(list.substr(start, end - start)));
    if (found == names.end()) {
      throw bad_value(
          fmt::format("all, or a comma-separated list of {}, or ^ and a list to leave out",
                      fmt::join(names, ", ")));
    }
    named_.push_back(*found);
    start = end + 1;
  }
}

bool selection::allows(std::string_view name) const {
  return (std::ranges::find(named_, name) != named_.end()) != excludes_;
}

} // namespace herald::config
