#include "api/mpi/abi/generate_mpich.hpp"

#include <cctype>
#include <map>
#include <set>

#include <fmt/core.h>

namespace herald::abi {
namespace {

using numbers = std::map<long long, long long>;

/// The constants of a kind whose values differ.
struct dictionary {
  std::string standard_type;
  numbers to_standard;
};

/// mpich/values.hpp translates these, since they are more than a list of constants.
const std::set<std::string> kinds_with_rules{"Buffer", "Buffer_place", "Error", "Status"};

std::map<std::string, dictionary> dictionaries(const tables& all) {
  std::map<std::string, dictionary> kinds;
  for (const constant_group& group : all.groups) {
    for (const constant& each : group.members) {
      const bool is_plain =
          group.type == "macro" || each.kind == "int" || group.type.ends_with('*');
      if (is_plain || each.value == each.mpich_value || kinds_with_rules.contains(each.kind))
        continue;
      dictionary& entry = kinds[each.kind];
      entry.standard_type = group.type.substr(group.type.find(' ') + 1);
      entry.to_standard[std::stoll(each.mpich_value, nullptr, 0)] =
          std::stoll(each.value, nullptr, 0);
    }
  }
  return kinds;
}

numbers inverse(const numbers& pairs) {
  numbers turned;
  for (const auto& [from, to] : pairs) turned[to] = from;
  return turned;
}

/// All other numbers pass as they are, so one that is a constant only in the standard's ABI must be
/// given a number that is none there. Then an invalid argument stays invalid, and none is lost.
numbers as_permutation(numbers pairs) {
  const numbers back = inverse(pairs);
  for (auto [taken, vacant] : back) {
    if (pairs.contains(taken)) continue;
    while (back.contains(vacant)) vacant = back.at(vacant);
    pairs[taken] = vacant;
  }
  return pairs;
}

std::string look_up(const numbers& pairs, const std::string& result) {
  std::string text = "  switch ((long long)value) {\n";
  for (const auto& [from, to] : pairs)
    text += fmt::format("    case {}: return ({}){}LL;\n", from, result, to);
  return text + fmt::format("    default: return ({})(long long)value;\n  }}\n", result);
}

std::string move_bits(const numbers& pairs, const std::string& result) {
  std::string text = "  int rest = (int)value, moved = 0;\n";
  for (const auto& [from, to] : pairs)
    text += fmt::format("  if (rest & {0}) rest ^= {0}, moved |= {1};\n", from, to);
  return text + fmt::format("  return ({})(rest | moved);\n", result);
}

/// MPICH's handles are 32 bits wide, but for a file's.
const char* underlying_type(const std::string& kind, const dictionary& entry) {
  if (kind == "File" || entry.standard_type == "MPI_Offset") return "long long";
  return entry.standard_type == "int" ? "int" : "unsigned";
}

std::string translations(const std::string& kind, const dictionary& entry) {
  const numbers pairs = as_permutation(entry.to_standard);
  const auto body = kind == "Mode" ? move_bits : look_up;
  return fmt::format(
      "\nenum class {0} : {1} {{}};\n"
      "inline {2} to_standard({0} value) {{\n{3}}}\n"
      "template <> inline {0} from_standard<{0}>({2} value) {{\n{4}}}\n",
      kind, underlying_type(kind, entry), entry.standard_type, body(pairs, entry.standard_type),
      body(inverse(pairs), kind));
}

std::string argument(const parameter& one) {
  if (!one.is_pointer()) return fmt::format("to_standard({})", one.name);
  const char* way = one.is_inout ? "inout" : one.plain.starts_with("const ") ? "in" : "out";
  return fmt::format("{}({}{}{})", way, one.name, one.length.empty() ? "" : ", ", one.length);
}

/// A callback's type is MPICH's own, so the call compiles only if there is a special case for it.
std::string mpich_export(function each, const std::set<std::string>& translated) {
  for (parameter& one : each.parameters) {
    const bool is_callback = one.kind.find("_function") != std::string::npos && one.is_pointer();
    if (translated.contains(one.kind) || is_callback) one.declaration = one.plain;
    if (translated.contains(one.kind)) one.name = argument(one);
  }
  std::string result = each.result.empty() ? "Error" : each.result;
  std::string call = fmt::format("{}({})", each.name, each.list(&parameter::name));
  if (result.starts_with("MPI_") && translated.contains(result.substr(4))) result.erase(0, 4);
  if (translated.contains(result)) call = fmt::format("from_standard<{}>({})", result, call);
  const std::string name = each.prefix() + each.name;
  std::string body = fmt::format("{{ return {}; }}", call);
  if (each.result.empty())
    body = fmt::format("try {} catch (const std::bad_alloc&) {{ return no_memory(\"{}\"); }}", body,
                       name);
  return fmt::format("HERALD_MPICH_EXPORT({}, {}, ({})) {}\n", result, name,
                     each.list(&parameter::declaration), body);
}

} // namespace

std::string mpich_values(const tables& all) {
  std::string text =
      "#pragma once\n\n#include \"api/mpi/abi/mpich/translation.hpp\"\n\n"
      "namespace herald::abi::mpich {\n\n";
  for (const constant_group& group : all.groups) {
    for (const constant& each : group.members)
      text += fmt::format("constexpr long long MPICH_{} = {};\n", each.name, each.mpich_value);
  }
  for (const auto& [kind, entry] : dictionaries(all)) text += translations(kind, entry);
  return text + "\n} // namespace herald::abi::mpich\n";
}

std::string mpich_exports(const tables& all) {
  std::set<std::string> translated = kinds_with_rules;
  for (const auto& each : dictionaries(all)) translated.insert(each.first);
  std::string text;
  for (const char* header : {"arguments", "lengths", "special_cases"})
    text += fmt::format("#include \"api/mpi/abi/mpich/{}.hpp\"\n", header);
  text += "\nnamespace herald::abi::mpich {\n\n";
  for (const function& each : all.functions) text += mpich_export(each, translated);
  return text + "\n} // namespace herald::abi::mpich\n";
}

std::string fortran_names(const tables& all) {
  std::string text;
  for (const function& each : all.functions) {
    if (each.extension || each.name.ends_with("_c") || each.name.starts_with("T_")) continue;
    std::string name = each.name;
    for (char& letter : name) letter = static_cast<char>(std::tolower(letter));
    text += fmt::format("HERALD_FORTRAN_NAME(mpi_{}_)\n", name);
  }
  return text;
}

} // namespace herald::abi
