#include "api/mpi/abi/tables.hpp"

#include <cctype>
#include <fstream>
#include <sstream>
#include <stdexcept>

namespace herald::abi {
namespace {

bool is_word(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

std::vector<std::string> lines_of(const std::string& path) {
  std::vector<std::string> lines;
  std::istringstream text(read_file(path));
  for (std::string line; std::getline(text, line);) {
    if (!line.empty() && line[0] != '#') lines.push_back(line);
  }
  return lines;
}

/// Gives each capitalised word its prefix, unless the text starts with an extension's.
std::string prefixed(const std::string& text) {
  if (text.starts_with("MPIX_")) return text;
  std::string result;
  for (const char letter : text) {
    const bool starts_word = result.empty() || !is_word(result.back());
    if (starts_word && std::isupper(static_cast<unsigned char>(letter)) != 0) result += "MPI_";
    result += letter;
  }
  return result;
}

/// Resolves `small|large` to one of the two.
std::string choose(std::string text, bool large) {
  const std::size_t bar = text.find('|');
  if (bar == std::string::npos) return text;
  const std::size_t start = text.rfind(' ', bar) + 1;
  return large ? text.erase(start, bar + 1 - start) : text.erase(bar, text.find(' ', bar) - bar);
}

parameter read_parameter(const std::string& text, bool large) {
  const std::string before_brackets = text.substr(0, text.find('['));
  const bool by_value = text.find_first_of("*[") == std::string::npos;
  return {before_brackets.substr(before_brackets.find_last_of(" *") + 1),
          prefixed(choose(text, large)), prefixed(choose(text, large || by_value))};
}

function read_function(const std::string& line, bool large) {
  const std::size_t open = line.find('(');
  const std::size_t close = line.find(')');
  if (close == std::string::npos || open > close || line.find_first_of("+x") != 0) {
    throw std::runtime_error("not a function: " + line);
  }
  const std::string name = line.substr(2, open - 2);
  function result{large ? name + "_c" : name, name, "", {}, line[0] == 'x'};
  if (const std::size_t arrow = line.find("-> "); arrow != std::string::npos) {
    result.result = prefixed(line.substr(arrow + 3));
  }
  std::istringstream list(line.substr(open + 1, close - open - 1));
  for (std::string text; std::getline(list >> std::ws, text, ',');) {
    result.parameters.push_back(read_parameter(text, large));
  }
  return result;
}

} // namespace

std::string read_file(const std::string& path) {
  const std::ifstream file(path);
  if (!file) throw std::runtime_error("cannot read " + path);
  return (std::ostringstream() << file.rdbuf()).str();
}

std::vector<function> read_functions(const std::string& path) {
  std::vector<function> functions;
  for (const std::string& line : lines_of(path)) {
    if (line[0] == '[') continue;
    functions.push_back(read_function(line, false));
    if (line.find('|') != std::string::npos) functions.push_back(read_function(line, true));
  }
  return functions;
}

std::vector<constant_group> read_constants(const std::string& path) {
  std::vector<constant_group> groups;
  for (const std::string& line : lines_of(path)) {
    if (line[0] == '[') {
      groups.push_back({prefixed(line.substr(1, line.size() - 2)), {}});
      continue;
    }
    std::istringstream words(line);
    for (std::string word; words >> word;) {
      const std::size_t equals = word.find('=');
      if (groups.empty() || equals == std::string::npos)
        throw std::runtime_error("not a constant: " + word);
      groups.back().members.push_back({"MPI_" + word.substr(0, equals), word.substr(equals + 1)});
    }
  }
  return groups;
}

} // namespace herald::abi
