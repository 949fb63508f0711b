#include "api/mpi/abi/tables.hpp"

#include <cctype>
#include <fstream>
#include <map>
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

/// Each labelled kind, with the C type that it stands for.
using kind_map = std::map<std::string, std::string>;

parameter read_parameter(std::string text, bool large, const kind_map& kinds) {
  parameter made;
  made.is_inout = text.starts_with("inout ");
  if (made.is_inout) text.erase(0, text.find(' ') + 1);
  if (const std::size_t brace = text.find('{'); brace != std::string::npos) {
    made.length = text.substr(brace + 1, text.size() - brace - 2);
    text.erase(brace);
  }
  made.plain = choose(text, large);
  const std::string before_brackets = text.substr(0, text.find('['));
  made.name = before_brackets.substr(before_brackets.find_last_of(" *") + 1);
  const std::size_t start = text.starts_with("const ") ? text.find(' ') + 1 : 0;
  made.kind = made.plain.substr(start, made.plain.find(' ', start) - start);
  if (const auto known = kinds.find(made.kind); known != kinds.end())
    text.replace(start, made.kind.size(), known->second);
  made.declaration = prefixed(choose(text, large));
  made.widened = prefixed(choose(text, large || !made.is_pointer()));
  return made;
}

function read_function(const std::string& line, bool large, const kind_map& kinds) {
  const std::size_t open = line.find('(');
  const std::size_t close = line.rfind(')');
  if (close == std::string::npos || open > close || line.find_first_of("+x") != 0) {
    throw std::runtime_error("not a function: " + line);
  }
  const std::string name = line.substr(2, open - 2);
  function result{large ? name + "_c" : name, name, "", {}, line[0] == 'x'};
  if (const std::size_t arrow = line.find("-> "); arrow != std::string::npos) {
    result.result = prefixed(line.substr(arrow + 3));
  }
  for (std::size_t start = open + 1, end = 0; start < close; start = end + 2) {
    end = std::min(line.find(", ", start), close);
    result.parameters.push_back(read_parameter(line.substr(start, end - start), large, kinds));
  }
  return result;
}

std::vector<constant_group> read_constants(const std::string& path, kind_map& kinds) {
  std::vector<constant_group> groups;
  std::string heading;
  std::string kind;
  for (const std::string& line : lines_of(path)) {
    if (line[0] == '[') {
      heading = line.substr(1, line.size() - 2);
      kind = heading.substr(heading.find(' ') + 1);
      groups.push_back({prefixed(heading), {}});
      continue;
    }
    std::istringstream words(line);
    for (std::string word; words >> word;) {
      if (word.ends_with(':')) {
        kind = word.substr(0, word.size() - 1);
        kinds[kind] = heading.substr(0, heading.find('*'));
        continue;
      }
      const std::size_t equals = word.find('=');
      if (groups.empty() || equals == std::string::npos)
        throw std::runtime_error("not a constant: " + word);
      const std::string values = word.substr(equals + 1);
      groups.back().members.push_back(
          {word.substr(0, equals), choose(values, false), choose(values, true), kind});
    }
  }
  return groups;
}

} // namespace

std::string function::list(std::string parameter::*part, const char* if_empty) const {
  std::string text;
  for (const parameter& one : parameters) {
    if (one.name == "..." && part != &parameter::declaration) continue;
    text += (text.empty() ? "" : ", ") + one.*part;
  }
  return text.empty() ? if_empty : text;
}

std::string function::signature(const std::string& before_name) const {
  return result_type() + ' ' + before_name + name + '(' + list(&parameter::declaration, "void") +
         ')';
}

std::string read_file(const std::string& path) {
  const std::ifstream file(path);
  if (!file) throw std::runtime_error("cannot read " + path);
  return (std::ostringstream() << file.rdbuf()).str();
}

tables read_tables(const std::string& folder) {
  kind_map kinds;
  tables all{read_constants(folder + "/constants.txt", kinds), {}};
  for (const std::string& line : lines_of(folder + "/functions.txt")) {
    if (line[0] == '[') continue;
    all.functions.push_back(read_function(line, false, kinds));
    if (line.find('|') != std::string::npos)
      all.functions.push_back(read_function(line, true, kinds));
  }
  return all;
}

} // namespace herald::abi
