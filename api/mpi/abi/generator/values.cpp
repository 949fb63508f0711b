// An ABI's constants, and their translations to and from the standard's.

#include <map>

#include <fmt/core.h>

#include "api/mpi/abi/generator/outputs.hpp"

namespace herald::abi {
namespace {

using numbers = std::map<long long, long long>;

/// translation/values.hpp translates these, since they are more than a list of constants.
const std::set<std::string> kinds_with_rules{"Buffer", "Buffer_place", "Error", "Status", "Weight"};

struct kind_entry {
  std::string standard_type;
  std::vector<constant> members;
};

/// The kinds with a constant that differs in some ABI.
std::map<std::string, kind_entry> listed_kinds(const tables& all) {
  std::map<std::string, kind_entry> kinds;
  for (const constant_group& group : all.groups) {
    for (const constant& each : group.members) {
      const bool is_plain =
          group.type == "macro" || each.kind == "int" || group.type.ends_with('*');
      const bool differs = each.values[0] != each.values[1] || each.values[0] != each.values[2];
      if (is_plain || !differs || kinds_with_rules.contains(each.kind)) continue;
      kinds[each.kind].standard_type = group.type.substr(group.type.find(' ') + 1);
      kinds[each.kind].members.push_back(each);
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

const char* underlying_type(const std::string& kind, const kind_entry& entry, target_abi abi) {
  if (entry.standard_type == "int" || kind == "T_cb_safety" || kind == "T_source_order")
    return "int";
  // MPICH's handles are 32 bits wide, but for a file's.
  return is_handle(kind) && abi == target_abi::mpich && kind != "File" ? "unsigned" : "long long";
}

std::string translations_of_numbers(const std::string& kind, const kind_entry& entry,
                                    target_abi abi) {
  numbers pairs;
  for (const constant& each : entry.members) {
    if (each.number(abi) != each.number()) pairs[each.number(abi)] = each.number();
  }
  pairs = as_permutation(pairs);
  const auto body = kind == "File_mode" || kind == "Assertion" ? move_bits : look_up;
  return fmt::format(
      "inline {1} to_standard({0} value) {{\n{2}}}\n"
      "template <> inline {0} from_standard<{0}>({1} value) {{\n{3}}}\n",
      kind, entry.standard_type, body(pairs, entry.standard_type), body(inverse(pairs), kind));
}

std::string object_of(const constant& handle) {
  const std::string& value = handle.value(target_abi::openmpi);
  return "ompi_" + value.substr(0, value.find('@'));
}

/// Open MPI's predefined handles are the addresses of objects. See openmpi/objects.hpp.
std::string translations_of_addresses(const std::string& kind, const kind_entry& entry) {
  std::string from_standard;
  std::string from_fortran;
  std::set<std::string> seen;
  for (const constant& each : entry.members) {
    if (!seen.insert(object_of(each)).second) continue;
    const std::string result = fmt::format("return ({})(long long)&{};", kind, object_of(each));
    from_standard += fmt::format("    case {}: {}\n", each.number(), result);
    from_fortran += fmt::format("    case {}: {}\n", each.number(target_abi::openmpi), result);
  }
  const std::string otherwise =
      fmt::format("    default: return ({})if_made((unsigned)(long long)value);\n  }}\n", kind);
  return fmt::format(
      "inline {1} to_standard({0} value) {{ return ({1})standard_number((long long)value); }}\n"
      "inline int to_fortran({0} value) {{ return fortran_number((long long)value); }}\n"
      "template <> inline {0} from_standard<{0}>({1} value) {{\n"
      "  switch ((long long)value) {{\n{2}{4}}}\n"
      "template <> inline {0} from_fortran<{0}>(int value) {{\n  switch (value) {{\n{3}{4}}}\n",
      kind, entry.standard_type, from_standard, from_fortran, otherwise);
}

std::string list_of_objects(const tables& all) {
  std::map<std::string, std::string> rows;
  for (const constant_group& group : all.groups) {
    for (const constant& each : group.members) {
      if (!is_handle(each.kind)) continue;
      rows[object_of(each)] =
          fmt::format("{}, {}", each.number(), each.number(target_abi::openmpi));
    }
  }
  std::string text = "#define HERALD_OPEN_MPI_OBJECTS(each)";
  for (const auto& [name, row] : rows) text += fmt::format(" \\\n  each({}, {})", name, row);
  return text + "\n\n#include \"api/mpi/abi/openmpi/objects.hpp\"\n\n";
}

} // namespace

std::set<std::string> translated_kinds(const tables& all) {
  std::set<std::string> kinds = kinds_with_rules;
  for (const auto& each : listed_kinds(all)) kinds.insert(each.first);
  return kinds;
}

void write_values(const tables& all, target_abi abi, const folders& at) {
  const bool has_objects = abi == target_abi::openmpi;
  std::string text = "#pragma once\n\n#include \"api/mpi/abi/translation/kinds.hpp\"\n\n";
  if (has_objects) text += list_of_objects(all);
  text += "namespace herald::abi::translation {\n\n";
  for (const constant_group& group : all.groups) {
    for (const constant& each : group.members) {
      if (!each.is_standard())
        text += fmt::format("constexpr long long STANDARD_{} = {};\n", each.name, each.value());
      if (has_objects && is_handle(each.kind)) continue;
      text += fmt::format("constexpr long long THEIR_{} = {};\n", each.name, each.value(abi));
    }
  }
  for (const auto& [kind, entry] : listed_kinds(all)) {
    text += fmt::format("\nenum class {} : {} {{}};\n", kind, underlying_type(kind, entry, abi));
    text += has_objects && is_handle(kind) ? translations_of_addresses(kind, entry)
                                           : translations_of_numbers(kind, entry, abi);
  }
  at.write_code(folder_of(abi) / "abi_values.hpp",
                text + "\n} // namespace herald::abi::translation\n");
}

} // namespace herald::abi
