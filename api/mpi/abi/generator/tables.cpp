#include "api/mpi/abi/generator/tables.hpp"

#include <cctype>
#include <map>
#include <set>
#include <sstream>
#include <stdexcept>

namespace herald::abi {
namespace {

bool is_word(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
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
  for (const std::string note : {"in", "inout", "staged", "contiguous"}) {
    if (!text.starts_with(note + ' ')) continue;
    made.note = note;
    text.erase(0, note.size() + 1);
  }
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
  if (close == std::string::npos || open > close || line.find_first_of("+x-") != 0) {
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

/// One value stands for all three.
std::array<std::string, 3> read_values(const std::string& text) {
  std::array values{text, text, text};
  std::istringstream parts(text);
  for (std::string& each : values) {
    if (!parts.eof()) std::getline(parts, each, '|');
  }
  return values;
}

std::vector<constant_group> read_constants(const folders& at, kind_map& kinds) {
  std::vector<constant_group> groups;
  std::string heading;
  std::string kind;
  for (const std::string& line : at.read_lines("constants.txt")) {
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
      groups.back().members.push_back(
          {word.substr(0, equals), read_values(word.substr(equals + 1)), kind});
    }
  }
  return groups;
}

} // namespace

std::filesystem::path folder_of(target_abi abi) {
  return std::array{"standard", "mpich", "openmpi"}.at(static_cast<std::size_t>(abi));
}

bool is_handle(const std::string& kind) {
  static const std::set<std::string> kinds{"Comm",    "Datatype", "Errhandler", "File",
                                           "Group",   "Info",     "Message",    "Op",
                                           "Request", "Session",  "Win"};
  return kinds.contains(kind);
}

long long constant::number(target_abi abi) const {
  return std::stoll(value(abi).substr(value(abi).find('@') + 1), nullptr, 0);
}

std::string parameter::direction() const {
  if (note == "in" || note == "inout") return note;
  return !is_pointer() || plain.starts_with("const ") ? "in" : "out";
}

std::string function::list(std::string parameter::* part, const char* if_empty) const {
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

const constant& tables::constant_named(const std::string& name) const {
  for (const constant_group& group : groups) {
    for (const constant& each : group.members) {
      if (each.name == name) return each;
    }
  }
  throw std::runtime_error("no such constant: " + name);
}

tables read_tables(const folders& at) {
  kind_map kinds;
  tables all{read_constants(at, kinds), {}, {}};
  for (const std::string& line : at.read_lines("functions.txt")) {
    if (line[0] == '[') continue;
    (line[0] == '-' ? all.removed : all.functions).push_back(read_function(line, false, kinds));
    if (line.find('|') != std::string::npos)
      all.functions.push_back(read_function(line, true, kinds));
  }
  return all;
}

} // namespace herald::abi
