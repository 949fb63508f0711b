// generate TABLES BUILD: derives OpenSHMEM's headers and symbols from routines.txt.

#include <algorithm>
#include <set>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include "api/mpi/abi/generator/files.hpp"
#include "api/shmem/generator/table.hpp"

namespace herald::shmem::generator {
namespace {

std::vector<bool> forms_of(const family& all) {
  return all.has_context ? std::vector{false, true} : std::vector{false};
}

std::vector<std::string> parameters_of(const family& all, bool with_context) {
  std::vector<std::string> list = all.parameters;
  if (with_context) list.insert(list.begin(), "shmem_ctx_t ctx");
  return list;
}

/// One function of the library.
struct routine {
  std::string name() const { return all.name_for(type, with_context); }
  std::string typed(const std::string& text) const {
    return boost::replace_all_copy(text, "TYPE", type.c_type);
  }

  std::string signature(const char* prefix) const {
    const std::vector<std::string> list = parameters_of(all, with_context);
    return typed(fmt::format("{} {}{}({}{})", all.result, prefix, name(), fmt::join(list, ", "),
                             list.empty() ? "void" : ""));
  }

  /// C++ has `_Complex` only as an extension, and C89 `long long`.
  std::string declaration(const char* prefix) const {
    const bool is_extension = type.kind == "COMPLEX" || type.c_type.ends_with("long long");
    return (is_extension ? "__extension__ " : "") + signature(prefix) + ";\n";
  }

  /// Its own name is weak, so that a profiler can replace it.
  std::string definition() const {
    return fmt::format(
        "{0} {{\n"
        "  static const herald_shmem_routine about = "
        "{{\"{1}\", {2}, HERALD_SHMEM_{3}, HERALD_SHMEM_{4}, {5}}};\n"
        "  UNUSED const herald_shmem_routine* const it = &about;\n{6}  {7}\n}}\n"
        "#undef {1}\n{8} __attribute__((weak, alias(\"p{1}\")));\n\n",
        signature("p"), name(), type.bytes, type.kind, all.operation, all.is_nonblocking,
        with_context ? "" : "  UNUSED const shmem_ctx_t ctx = SHMEM_CTX_DEFAULT;\n",
        typed(all.body), signature(""));
  }

  const family& all;
  const element& type;
  bool with_context;
};

std::vector<routine> routines_in(const std::vector<family>& families) {
  std::vector<routine> found;
  for (const family& all : families) {
    for (const bool with_context : forms_of(all)) {
      for (const element& type : all.elements) found.push_back({all, type, with_context});
    }
  }
  return found;
}

/// A selection may name each type only once, whatever other names that has.
std::string selection(const std::string& macro, const family& all, bool with_context) {
  std::vector<std::string> names;
  std::string chooser;
  for (const std::string& each : parameters_of(all, with_context)) {
    names.push_back(each.substr(each.rfind(' ') + 1));
    if (chooser.empty() && each.find("TYPE*") != std::string::npos) chooser = names.back();
  }
  std::string choices;
  std::set<std::string> seen;
  for (const element& type : all.elements) {
    if (type.is_type() && seen.insert(type.basic).second)
      choices += fmt::format(", \\\n  {}: {}", type.c_type, all.name_for(type, with_context));
  }
  return fmt::format("#define {0}({1}) _Generic(*({2}){3})({1})\n", macro, fmt::join(names, ", "),
                     chooser, choices);
}

std::string generic_macros(const family& all) {
  const std::string name = all.name_for({}, false);
  if (!all.has_context) return selection(name, all, false);
  return selection("HERALD_" + name, all, false) + selection("HERALD_CTX_" + name, all, true) +
         fmt::format(
             "#define {0}(...) \\\n"
             "  HERALD_SHMEM_AFTER_{1}(__VA_ARGS__, HERALD_CTX_{0}, HERALD_{0}, 0)(__VA_ARGS__)\n",
             name, all.parameters.size());
}

void write_all(const abi::folders& at) {
  const std::vector<family> families = read_families(at.read_lines("routines.txt"));
  std::string prototypes;
  std::string profiling;
  std::string definitions;
  std::string generics;
  for (const routine& each : routines_in(families)) {
    prototypes += each.declaration("");
    profiling += each.declaration("p");
    definitions += each.definition();
  }
  for (const family& all : families) generics += all.is_generic ? generic_macros(all) : "";
  at.write("include/shmem.h",
           abi::filled(abi::filled(at.read("shmem.h.in"), "@PROTOTYPES@", prototypes), "@GENERICS@",
                       generics));
  at.write("include/pshmem.h", abi::filled(at.read("pshmem.h.in"), "@PROTOTYPES@", profiling));
  at.write("generated/shmem_routines.c",
           "#include <pshmem.h>\n#include <string.h>\n\n#include \"api/shmem/entries.h\"\n\n"
           "#define UNUSED __attribute__((unused))\n\n" +
               definitions);
}

} // namespace
} // namespace herald::shmem::generator

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: generate TABLES BUILD");
  herald::shmem::generator::write_all({argv[1], argv[2]});
} catch (const std::exception& failure) {
  std::fprintf(stderr, "generate: %s\n", failure.what());
  return 1;
}
