#include "api/tools/mpiexec/cpu_lists.hpp"

#include <sched.h>

#include <fmt/core.h>

#include "api/tools/mpiexec/host_names.hpp"
#include "api/tools/mpiexec/text_file.hpp"
#include "api/tools/mpiexec/usage_error.hpp"
#include "transport/bootstrap/pmi_wire.hpp"

namespace herald::launcher {
namespace {

constexpr unsigned max_numbers = CPU_SETSIZE;

unsigned cpu_number_in(std::string_view text) {
  const auto number = static_cast<unsigned>(transport::pmi::parse_integer(text).value_or(-1));
  if (number >= max_numbers)
    throw usage_error(
        fmt::format("{} is not a number from 0 to {}", excerpt(text), max_numbers - 1));
  return number;
}

void check_length(std::size_t length, std::string_view text) {
  if (length > 4 * std::size_t{max_numbers})
    throw usage_error(fmt::format("{} has over {} entries", excerpt(text), 4 * max_numbers));
}

} // namespace

number_list parse_numbers(std::string_view text, std::string_view separator) {
  number_list numbers;
  for (const std::string& range : split(text, separator)) {
    const std::size_t dash = range.find('-');
    const unsigned first = cpu_number_in(range.substr(0, dash));
    const unsigned last = dash == std::string::npos ? first : cpu_number_in(range.substr(dash + 1));
    if (last < first) throw usage_error(fmt::format("the range {} runs backwards", range));
    for (unsigned each = first; each <= last; ++each) numbers.push_back(each);
    check_length(numbers.size(), text);
  }
  return numbers;
}

std::string numbers_text(std::span<const unsigned> numbers) {
  std::string text;
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    text += fmt::format("{}{}", first == 0 ? "" : ",", numbers[first]);
    if (last != first) text += fmt::format("-{}", numbers[last]);
  }
  return text;
}

std::vector<number_list> parse_user_binding(std::string_view text) {
  std::vector<number_list> entries;
  for (const std::string& entry : split(text, ",")) {
    const std::size_t times = entry.find('x');
    entries.insert(entries.end(),
                   times != std::string::npos ? cpu_number_in(entry.substr(times + 1)) : 1,
                   parse_numbers(entry.substr(0, times), "+"));
    check_length(entries.size(), text);
  }
  if (entries.empty()) throw usage_error(fmt::format("{} binds no rank", excerpt(text)));
  return entries;
}

std::vector<slot_path> parse_slot_list(std::string_view text) {
  std::vector<slot_path> paths;
  for (const std::string& place : split(text, ";")) {
    slot_path& path = paths.emplace_back();
    for (std::string_view level : split(place, ":")) {
      if (level.find_first_of("SsCc") == 0) level.remove_prefix(1); // As in S1:C0.
      path.push_back(level == "*" ? number_list() : parse_numbers(level));
    }
    if (path.size() > 3)
      throw usage_error(fmt::format("{} is not SOCKET:CORE:THREAD or less", excerpt(place)));
  }
  return paths;
}

} // namespace herald::launcher
