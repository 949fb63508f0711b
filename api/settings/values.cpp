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

constexpr std::array<unit, 1> no_units{{{"", 1}}};

/// Scripts and job files often add blanks around a value.
std::string_view trimmed(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(" \t\r\n") + 1 - first);
}

/// Ignores case too.
std::string normalised(std::string_view text) {
  std::string result(trimmed(text));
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
  if (const auto count = quantity(text, no_units, ~std::uint64_t{0})) return *count;
  throw bad_value("a whole number that is not negative");
}

unsigned parse_number(std::string_view text, unsigned least, unsigned most) {
  const auto number = quantity(text, no_units, most);
  if (number >= least) return static_cast<unsigned>(*number);
  throw bad_value(fmt::format("a whole number from {} to {}", least, most));
}

std::optional<unsigned> parse_number_or_auto(std::string_view text, unsigned most) {
  const std::string word = normalised(text);
  if (word == "auto") return std::nullopt;
  const bool is_hex = word.starts_with("0x");
  const char* last = word.data() + word.size();
  unsigned number = 0;
  const auto [end, error] = std::from_chars(&word[is_hex ? 2 : 0], last, number, is_hex ? 16 : 10);
  if (error == std::errc() && end == last && number <= most) return number;
  throw bad_value(fmt::format("auto, or a whole number from 0 to {}", most));
}

std::chrono::nanoseconds parse_duration(std::string_view text) {
  static constexpr std::array<unit, 4> units{
      {{"ns", 1}, {"us", 1'000}, {"ms", 1'000'000}, {"s", 1'000'000'000}}};
  constexpr std::chrono::nanoseconds day = std::chrono::hours(24);
  if (normalised(text) == "0") return {};
  if (const auto time = quantity(text, units, day.count())) return std::chrono::nanoseconds(*time);
  throw bad_value("a time of up to a day, in ns, us, ms or s, such as 200us");
}

std::optional<std::chrono::nanoseconds> parse_duration_or_auto(std::string_view text) try {
  return normalised(text) == "auto" ? std::nullopt : std::optional(parse_duration(text));
} catch (const bad_value& accepted) {
  throw bad_value(fmt::format("auto, or {}", accepted.what()));
}

bool parse_flag(std::string_view text) {
  static constexpr std::array<std::string_view, 8> words{"off",   "on",   "0",  "1",
                                                         "false", "true", "no", "yes"};
  return parse_choice(text, words) % 2 == 1;
}

std::string parse_listening_address(std::string_view text) {
  const std::string whole = normalised(text);
  if (whole == "off") return {};
  const std::size_t colon = whole.rfind(':');
  const std::string host = colon == std::string::npos ? "127.0.0.1" : whole.substr(0, colon);
  const auto port = quantity(whole.substr(colon + 1), no_units, 65535);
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

name_list::name_list(std::string_view text) {
  const std::string_view list = trimmed(text);
  if (list.empty() || normalised(list) == "all") return;
  excludes = list.starts_with('^');
  for (std::size_t start = excludes ? 1 : 0, end = 0; start <= list.size(); start = end + 1) {
    end = std::min(list.find(',', start), list.size());
    names.emplace_back(trimmed(list.substr(start, end - start)));
  }
}

selection::selection(std::string_view text, std::span<const std::string_view> names) {
  const name_list list(text);
  excludes_ = list.excludes;
  for (const std::string& each : list.names) {
    const auto found = std::ranges::find(names, normalised(each));
    if (found == names.end()) {
      throw bad_value(
          fmt::format("all, or a comma-separated list of {}, or ^ and a list to leave out",
                      fmt::join(names, ", ")));
    }
    named_.push_back(*found);
  }
}

bool selection::allows(std::string_view name) const {
  return (std::ranges::find(named_, name) != named_.end()) != excludes_;
}

} // namespace herald::config
