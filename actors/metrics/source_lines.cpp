#include "actors/metrics/source_lines.hpp"

#include <sstream>

#include <boost/algorithm/string/split.hpp>
#include <fmt/core.h>

#include "memory/encoding/text.hpp"
#include "memory/os/installed_program.hpp"

namespace herald::actors {

std::vector<std::vector<std::string>> source_lines_of(std::span<const memory::code_place> places) {
  if (places.empty()) return {};
  std::string question;
  for (const memory::code_place& each : places)
    question += fmt::format("{} {}{}", each.offset, each.file, '\0');
  std::istringstream answer(memory::run_herald({"locate"}, question).value_or(""));
  std::vector<std::vector<std::string>> all;
  for (const memory::code_place& each : places) {
    std::string line;
    if (!std::getline(answer, line)) line = bare_text_of(each);
    boost::split(all.emplace_back(), line, [](char letter) { return letter == '\t'; });
  }
  return all;
}

std::string source_line_of(const memory::code_place& place) {
  return source_lines_of({&place, 1}).front().front();
}

std::string bare_text_of(const memory::code_place& place) {
  const std::string name = std::filesystem::path(place.file).filename();
  return fmt::format("{}{}{:#x}", memory::printable(name), name.empty() ? "" : "+", place.offset);
}

} // namespace herald::actors
