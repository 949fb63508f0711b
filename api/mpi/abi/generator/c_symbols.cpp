// The C functions of an ABI that translates.

#include <algorithm>

#include <fmt/core.h>

#include "api/mpi/abi/generator/outputs.hpp"

namespace herald::abi {
namespace {

class c_translator {
public:
  c_translator(const tables& all, target_abi abi)
      : all_(all), abi_(abi), translated_(translated_kinds(all)) {}

  std::string prototype(const function& each, const char* before_symbol) const {
    return fmt::format("[[gnu::visibility(\"default\")]] {} {}({}) asm(\"{}{}{}\");\n",
                       result_of(each), each.name, parameters_of(each), before_symbol,
                       each.prefix(), each.name);
  }

  std::string definition(function each) const {
    const std::string name = each.prefix() + each.name;
    const std::string result = result_of(each);
    const std::string parameters = parameters_of(each);
    const bool gives_length = each.list(&parameter::name).ends_with("resultlen");
    for (parameter& one : each.parameters) one.name = argument(one, gives_length);
    std::string call = fmt::format("{}({})", each.name, each.list(&parameter::name));
    if (translated_.contains(result)) call = fmt::format("from_standard<{}>({})", result, call);
    std::string body = fmt::format("{{ return {}; }}", call);
    if (each.result.empty()) {
      body = fmt::format("try {} catch (const std::bad_alloc&) {{ return no_memory(\"{}\"); }}",
                         body, name);
    }
    return fmt::format("HERALD_EXPORT({}, {}, ({})) {}\n", result, name, parameters, body);
  }

private:
  std::string result_of(const function& each) const {
    if (each.result.empty()) return "Error";
    const bool has_kind =
        each.result.starts_with("MPI_") && translated_.contains(each.result.substr(4));
    return has_kind ? each.result.substr(4) : each.result;
  }

  /// A callback's type is the ABI's own, so a call compiles only if there is a special case for it.
  std::string parameters_of(function each) const {
    for (parameter& one : each.parameters) {
      if (translated_.contains(one.kind) || one.is_callback()) one.declaration = one.plain;
    }
    return each.list(&parameter::declaration);
  }

  std::string argument(const parameter& one, bool gives_length) const {
    if (one.length.starts_with("MAX_")) {
      // Some limits count the null character and some do not, so a difference of 1 is none.
      const constant& limit = all_.constant_named(one.length);
      if (limit.number(abi_) + 1 >= limit.number()) return one.name;
      return fmt::format("shortened<MPI_{0}, THEIR_{0}>({1}, {2})", one.length, one.name,
                         gives_length ? "resultlen" : "nullptr");
    }
    if (!translated_.contains(one.kind)) return one.name;
    if (!one.is_pointer()) return fmt::format("to_standard({})", one.name);
    return fmt::format("{}({}{}{})", one.direction(), one.name, one.length.empty() ? "" : ", ",
                       one.length);
  }

  const tables& all_;
  target_abi abi_;
  std::set<std::string> translated_;
};

} // namespace

void write_c_symbols(const tables& all, target_abi abi, const folders& at) {
  const c_translator translator(all, abi);
  std::string header = "#pragma once\n\n#include \"api/mpi/abi/translation/special_cases.hpp\"\n";
  for (const auto& [space, letter] : {std::pair("mpi_names", ""), std::pair("pmpi_names", "P")}) {
    header += fmt::format("\nnamespace herald::abi::translation::{} {{\n", space);
    for (const function& each : all.functions) header += translator.prototype(each, letter);
    header += "}\n";
  }
  at.write_code(folder_of(abi) / "abi_functions.hpp", header);
  if (abi == target_abi::standard) return;

  std::string text = "#include \"abi_special_cases.hpp\"\n";
  for (const char* name : {"arguments", "lengths", "special_cases"})
    text += fmt::format("#include \"api/mpi/abi/translation/{}.hpp\"\n", name);
  text += "\nnamespace herald::abi::translation {\n\n";
  for (const function& each : all.functions) {
    text += translator.definition(each);
    if (abi == target_abi::openmpi && was_extension_of_open_mpi(each)) {
      function older = each;
      older.extension = true;
      text += translator.definition(older);
    }
  }
  at.write_code(folder_of(abi) / "c_symbols.cpp",
                text + "\n} // namespace herald::abi::translation\n");
}

bool was_extension_of_open_mpi(const function& each) {
  const auto takes = [&](const char* kind) {
    return std::ranges::count(each.parameters, kind, &parameter::kind) != 0;
  };
  return each.name.ends_with("_init") && takes("Info") && takes("Comm") && !takes("Tag");
}

} // namespace herald::abi
