// The standard ABI in C: its header, libherald's entry points, and libmpi_abi.

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "api/mpi/abi/generator/outputs.hpp"

namespace herald::abi {
namespace {

std::string definitions(const constant_group& group) {
  const bool named = group.type.starts_with("enum ");
  std::string text;
  if (group.type == "int" || named) {
    for (const constant& each : group.members) {
      if (!each.is_standard()) continue;
      text += fmt::format("{}  MPI_{} = {}", text.empty() ? "" : ",\n", each.name, each.value());
    }
    if (text.empty()) return text;
    if (!named) return fmt::format("enum {{\n{}\n}};\n\n", text);
    return fmt::format("typedef {} {{\n{}\n}} {};\n\n", group.type, text, group.type.substr(5));
  }
  for (const constant& each : group.members) {
    if (!each.is_standard()) continue;
    text += group.type == "macro"
                ? fmt::format("#define MPI_{} {}\n", each.name, each.value())
                : fmt::format("#define MPI_{} (({}){})\n", each.name, group.type, each.value());
  }
  return text + "\n";
}

std::string header(std::string text, const std::vector<constant_group>& groups,
                   const std::vector<function>& functions) {
  std::string constants;
  for (const constant_group& group : groups) constants += definitions(group);
  std::string prototypes;
  for (const char* prefix : {"MPI_", "PMPI_"}) {
    for (const function& each : functions) {
      if (!each.extension) prototypes += each.signature(prefix) + ";\n";
    }
    prototypes += "\n";
  }
  return filled(filled(std::move(text), "@CONSTANTS@", constants), "@FUNCTIONS@", prototypes);
}

/// Twins that differ only in counts passed by value share one implementation.
std::string bodies(const std::vector<function>& functions) {
  std::set<std::string> prototypes;
  for (const function& each : functions) {
    prototypes.insert(fmt::format("{} {}({});\n", each.result.empty() ? "void" : each.result,
                                  each.body, each.list(&parameter::widened)));
  }
  std::string text = "#pragma once\n\n#include <mpi-ext.h>\n\nnamespace herald::mpi {\n\n";
  for (const std::string& prototype : prototypes) text += prototype;
  return text + "\n} // namespace herald::mpi\n";
}

/// The object whose handler hears of the function's errors.
std::string errors_go_to(const function& each) {
  const bool of_files = each.name.starts_with("File_") || each.name.starts_with("Register_datarep");
  const auto found = std::ranges::find_if(each.parameters, [&](const parameter& one) {
    if (of_files) return one.declaration == "MPI_File " + one.name;
    return one.declaration == "MPI_Comm " + one.name || one.declaration == "MPI_Win " + one.name ||
           one.declaration == "MPI_Session " + one.name ||
           (each.name.starts_with("Group_") && one.declaration == "MPI_Group " + one.name);
  });
  if (found != each.parameters.end()) return found->name;
  return of_files ? "MPI_FILE_NULL" : "MPI_COMM_NULL";
}

bool takes(const function& each, const char* type) {
  return std::ranges::any_of(each.parameters, [&](const parameter& one) {
    return one.declaration.find(type) != std::string::npos;
  });
}

bool starts_request(const function& each) {
  return each.name.starts_with('I') && !each.parameters.empty() &&
         each.parameters.back().declaration == "MPI_Request *request";
}

/// Tools' callbacks run after the calls that communicate or complete, unless they return a request.
/// Mere questions are left out, since programs ask some of them on threads that may not call MPI.
bool raises_events(const function& each) {
  if (each.name == "Progress_poll") return true;
  if (each.name.starts_with("Comm_") || each.name.starts_with("Pack") || each.name == "Unpack")
    return false;
  return (takes(each, "MPI_Comm ") || takes(each, "MPI_Request ") || takes(each, "MPI_Message ")) &&
         each.parameters.back().declaration != "MPI_Request *request";
}

/// True if none of the program's code can run in the call, so that only another thread can free
/// what it uses.
bool runs_no_callback(const function& each) {
  const bool accesses_window = takes(each, "MPI_Win ") && takes(each, "MPI_Datatype ");
  return starts_request(each) || accesses_window || each.name.ends_with("_rank") ||
         each.name.ends_with("_size");
}

/// The parameters whose objects the function keeps until it returns.
std::string held_handles(const function& each) {
  std::string handles;
  for (const parameter& one : each.parameters) {
    for (const char* kind : {"Comm", "Datatype", "File", "Group", "Info", "Session", "Win"}) {
      if (one.declaration == fmt::format("MPI_{} {}", kind, one.name)) handles += ", " + one.name;
    }
  }
  return each.result.empty() ? handles.erase(0, 2) : "";
}

std::string entry_body(const function& each) {
  const std::string name = each.prefix() + each.name;
  std::string call = fmt::format("{}({})", each.body, each.list(&parameter::name));
  if (!each.result.empty()) return call;
  if (each.name.starts_with("T_"))
    return fmt::format("tool_boundary(\"{}\", [&] {{ {}; }})", name, call);
  call = fmt::format("{}boundary(\"{}\", {}, [&] {{ {}; }})", starts_request(each) ? "" : "named_",
                     name, errors_go_to(each), call);
  return raises_events(each) ? fmt::format("after_raising_events({})", call) : call;
}

std::string entries(const std::vector<function>& functions) {
  std::string text =
      "#include \"api/mpi/common/handle_hold.hpp\"\n#include \"api/mpi/common/observer.hpp\"\n"
      "#include \"api/mpi/errors/boundary.hpp\"\n"
      "#include \"api/mpi/tools/hooks.hpp\"\n\nusing "
      "namespace herald::mpi;\n\n";
  for (const function& each : functions) {
    const std::string handles = held_handles(each);
    std::string body = fmt::format("return {};", entry_body(each));
    if (!handles.empty()) {
      // A call that holds something is a function of its own, so that the others pay only the test.
      text += fmt::format("[[gnu::noinline]] static {} {{ const argument_holds held({}); {} }}\n",
                          each.signature("holding_"), handles, body);
      body = fmt::format("if ({}any_is_made({})) [[unlikely]] return holding_{}({}); {}",
                         runs_no_callback(each) ? "handles_are_shared() && " : "", handles,
                         each.name, each.list(&parameter::name), body);
    }
    if (is_observed(each)) {
      text += fmt::format("[[gnu::cold]] {};\n", each.signature("observed_"));
      body = fmt::format("if (goes_to_observer()) [[unlikely]] return observed_{}({}); {}",
                         each.name, each.list(&parameter::name), body);
    }
    text += fmt::format("HERALD_MPI_ENTRY {} {{ {} }}\n", each.signature("herald_mpi_"), body);
  }
  return text;
}

std::string entry_prototypes(const std::vector<function>& functions) {
  std::string text = "#pragma once\n\n#include <mpi-ext.h>\n\nnamespace herald::abi {\n\n";
  for (const function& each : functions)
    text += fmt::format("{} asm(\"herald_mpi_{}\");\n", each.signature(""), each.name);
  return text + "\n} // namespace herald::abi\n";
}

/// The MPI_ names are weak, so that a profiling library can replace them.
std::string exports(const std::vector<function>& functions) {
  std::string text = "#include <mpi-ext.h>\n\n";
  for (const function& each : functions) {
    text +=
        fmt::format("{0};\n{1} {{ return herald_mpi_{2}({3}); }}\n#pragma weak {4}{2} = P{4}{2}\n",
                    each.signature("herald_mpi_"), each.signature("P" + each.prefix()), each.name,
                    each.list(&parameter::name), each.prefix());
  }
  return text;
}

} // namespace

void write_c_interface(const tables& all, const folders& at) {
  const std::vector<function>& functions = all.functions;
  at.write("include/mpi.h", header(at.read("mpi.h.in"), all.groups, functions));
  at.write_code("functions.hpp", bodies(functions));
  at.write_code("entries.cpp", entries(functions));
  at.write_code("entries.hpp", entry_prototypes(functions));
  at.write_code("exports.c", exports(functions));
}

} // namespace herald::abi
