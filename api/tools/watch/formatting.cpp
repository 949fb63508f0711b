#include "api/tools/watch/formatting.hpp"

#include <string_view>

#include <fmt/core.h>

namespace herald::watch {
namespace {

/// At most three digits, with one after the point while there is room for it.
std::string scaled(double amount, double step, std::initializer_list<std::string_view> units) {
  const auto* unit = units.begin();
  for (; amount >= 999.5 && unit + 1 != units.end(); ++unit) amount /= step;
  return fmt::format("{:.{}f}{}", amount, unit != units.begin() && amount < 99.95 ? 1 : 0, *unit);
}

} // namespace

std::string time_text(std::chrono::nanoseconds time) {
  using namespace std::chrono_literals;
  if (time >= 1h) return fmt::format("{} h {} min", time / 1h, time % 1h / 1min);
  if (time >= 100s) return fmt::format("{} min {} s", time / 1min, time % 1min / 1s);
  return scaled(static_cast<double>(time.count()), 1000, {" ns", " us", " ms", " s"});
}

std::string bytes_text(std::uint64_t bytes) {
  return scaled(static_cast<double>(bytes), 1024, {" B", " KiB", " MiB", " GiB", " TiB", " PiB"});
}

std::string count_text(std::uint64_t count) {
  return scaled(static_cast<double>(count), 1000, {"", "k", "M", "G", "T"});
}

std::string ranges_text(const rank_set& ranks) {
  std::string text;
  for (auto next = ranks.begin(); next != ranks.end();) {
    const unsigned first = *next;
    unsigned last = first;
    while (++next != ranks.end() && *next == last + 1) ++last;
    text += fmt::format("{}{}", text.empty() ? "" : ",", first);
    if (last != first) text += fmt::format("-{}", last);
  }
  return text;
}

std::string ranks_text(const rank_set& ranks) {
  return (ranks.size() == 1 ? "rank " : "ranks ") + ranges_text(ranks);
}

} // namespace herald::watch
