// The symbols that Fortran programs call. fortran/ has the conversions that they use.
//
// A routine has one body for each way that its arguments are passed. The MPI_ names give it the C
// function of that name to call, so that a profiler in C sees Fortran's calls too. The PMPI_ names
// give it the PMPI_ function.

#include <algorithm>
#include <span>

#include <boost/algorithm/string.hpp>
#include <fmt/core.h>

#include "api/mpi/abi/generator/fortran_routine.hpp"
#include "api/mpi/abi/generator/outputs.hpp"

namespace herald::abi {
namespace {

/// In the last two a buffer comes with a descriptor: the compiler's own, or the standard's for C.
enum class binding { mpif_h, f08, f08_with_descriptors, f08_bound_to_c };

/// The body of a routine: how each argument arrives, and what the C function gets for it.
class routine_body {
public:
  routine_body(const routine& each, binding style, const std::set<std::string>& translated)
      : routine_(each), style_(style), translated_(translated) {
    for (std::size_t i = 0; i < each.parameters.size(); ++i) add(i);
    if (each.has_ierror()) take("Error*", "ierror");
    for (const parameter& one : each.dummies()) {
      if (one.kind == "char") take("std::size_t", one.name + "_length");
    }
  }

  std::string definition(const std::string& id) const {
    std::vector<std::string> taken = parameters_;
    if (!is_special()) taken.push_back(fmt::format("decltype(&mpi_names::{}) call", routine_.name));
    const std::string call =
        fmt::format("{}({})", is_special() ? routine_.name : "call", boost::join(arguments_, ", "));
    std::string steps = fmt::format("{}return {};", before_, call);
    if (routine_.result.empty()) {
      steps = routine_.has_ierror() ? fmt::format("{}const Error code = {}; {}give(ierror, code);",
                                                  before_, call, after_)
                                    : call + ';';
    }
    if (may_allocate_) {
      steps = fmt::format(
          "try {{ {} }} catch (const std::bad_alloc&) {{ give(ierror, no_memory({})); }}", steps,
          quoted_name());
    }
    return fmt::format(
        "[[gnu::{}]] static {} {}({}) {{ {} }}\n", may_allocate_ ? "noinline" : "always_inline",
        (may_allocate_ ? "" : "inline ") + result(), id, boost::join(taken, ", "), steps);
  }

  /// `names` is the namespace of the C function to call.
  std::string entry(const std::string& symbol, const std::string& id, const char* names) const {
    std::vector<std::string> passed = names_;
    if (!is_special()) passed.push_back(fmt::format("{}::{}", names, routine_.name));
    return fmt::format("HERALD_FORTRAN_ENTRY {} {}({}) {{ return {}({}); }}\n", result(), symbol,
                       boost::join(parameters_, ", "), id, boost::join(passed, ", "));
  }

private:
  /// These go to a function in fortran/special_cases.hpp.
  bool is_special() const {
    return routine_.is_removed || routine_.has("Attribute") || routine_.has("Old_attribute") ||
           std::ranges::any_of(routine_.parameters, &parameter::is_callback);
  }

  std::string result() const { return routine_.result.empty() ? "void" : routine_.result; }
  std::string quoted_name() const { return '"' + routine_.prefix() + routine_.name + '"'; }

  void take(const std::string& type, const std::string& name) {
    parameters_.push_back(type + ' ' + name);
    names_.push_back(name);
  }

  void add(std::size_t position) {
    const parameter& one = routine_.parameters[position];
    if (!is_in_fortran(one)) {
      if (one.name != "...") arguments_.emplace_back("{}");
    } else if (is_buffer(one)) {
      add_buffer(position);
    } else {
      const auto [type, argument] = conversion_of(one);
      take(type, one.name);
      if (arguments_.size() == position) arguments_.push_back(argument);
    }
  }

  void add_buffer(std::size_t position) {
    const std::span<const parameter> rest = std::span(routine_.parameters).subspan(position);
    const parameter& one = rest[0];
    const std::string given = one.name + "_given";
    arguments_.push_back(one.name);
    if (style_ == binding::mpif_h || style_ == binding::f08) {
      take("const void*", given);
      before_ += fmt::format("Buffer* const {} = choice({}); ", one.name, given);
      return;
    }
    take(style_ == binding::f08_bound_to_c ? "const c_descriptor&" : "const descriptor&", given);
    if (one.note == "staged") {
      may_allocate_ = true;
      before_ += fmt::format("staged_buffer {}({}, flow::{}); ", one.name, given, one.direction());
      if (routine_.gives_request()) after_ += one.name + ".attach_to(*request, code); ";
    } else if (one.note.empty() && rest.size() > 2 && rest[2].kind == "Datatype" &&
               (rest[1].kind == "int" || rest[1].kind == "Count")) {
      may_allocate_ = true;
      before_ += fmt::format("const typed_buffer {}({}, {}, {}); ", one.name, given, rest[1].name,
                             rest[2].name);
      arguments_.push_back(fmt::format("({}){}.count", type_of(rest[1]), one.name));
      arguments_.push_back(one.name + ".type");
    } else {
      if (one.note == "contiguous") {
        before_ += fmt::format("if (has_gaps({})) return give(ierror, refuse_gaps({}, \"{}\")); ",
                               given, quoted_name(), one.name);
      }
      before_ += fmt::format("Buffer* const {} = choice({}.first); ", one.name, given);
    }
  }

  /// Its type in the ABI's C functions, with no `const` or `*`.
  std::string type_of(const parameter& one) const {
    if (translated_.contains(one.kind)) return one.kind;
    const std::string type = boost::erase_first_copy(one.declaration, "const ");
    return type.substr(0, type.find(' '));
  }

  /// The type in which an argument arrives, and the expression that the C function gets.
  std::pair<std::string, std::string> conversion_of(const parameter& one) {
    const std::string& name = one.name;
    const auto with = [&](const std::string& converter, const std::string& more = {}) {
      return fmt::format("{}({}{}{})", converter, name, more.empty() ? "" : ", ", more);
    };
    if (one.is_callback()) return {"procedure", name};
    if (one.kind == "char") {
      may_allocate_ = true;
      const std::string length = name + "_length";
      if (one.direction() == "out") return {"char*", with("text_result", length)};
      if (name == "argv") return {"const char*", with("argument_list", length + ", " + one.length)};
      if (!one.length.empty()) {
        return {"const char*", with(name.ends_with("argv") ? "argument_lists" : "text_array",
                                    length + ", " + one.length)};
      }
      // The standard keeps the leading blanks only of these.
      const bool is_label = routine_.name.ends_with("_set_name") || name == "string";
      return {"const char*", with(is_label ? "label" : "text", length) + ".c_str()"};
    }
    if (is_handle(one.kind)) {
      if (!one.is_pointer()) return {fmt::format("const handle<{}>&", one.kind), name};
      may_allocate_ |= !one.length.empty();
      return {fmt::format("handle<{}>*", one.kind),
              with(fmt::format("handles<flow::{}>", one.direction()), one.length)};
    }
    if (!one.is_pointer()) return {fmt::format("const {}&", type_of(one)), name};
    if (one.kind == "Attribute") return {"MPI_Aint*", name};
    if (one.kind == "Old_attribute") return {"int*", name};
    if (one.kind == "Buffer_place")
      return {"void**", with("detached", style_ == binding::mpif_h ? "false" : "true")};
    if (one.kind == "Index") return {"int*", with("one_based", one.length)};
    if (one.kind == "Text_length") return {"int*", with("length_with_null")};
    if (one.kind == "Status" || one.kind == "Weight" || one.kind == "Spawn_error")
      return {type_of(one) + '*', with("unless_special")};
    return {name == "ranges" ? "range*" : type_of(one) + '*', name};
  }

  const routine& routine_;
  binding style_;
  const std::set<std::string>& translated_;
  std::vector<std::string> parameters_;
  std::vector<std::string> names_;
  std::vector<std::string> arguments_;
  std::string before_;
  std::string after_;
  bool may_allocate_ = false;
};

/// A routine's symbols in one binding. `prefix` is `mpi_` or `pmpi_`, or either with an `x`.
std::vector<std::string> symbols_of(const routine& each, const std::string& prefix, binding style,
                                    target_abi abi) {
  const std::string name = boost::to_lower_copy(each.name);
  if (style == binding::mpif_h) {
    std::vector<std::string> symbols = spellings_of(prefix + name);
    if (each.has("Address")) {
      for (std::string& other : spellings_of(prefix + name + "_cptr"))
        symbols.push_back(std::move(other));
    }
    // Another spelling would link, and then miss the common blocks that hold the special values.
    if (abi == target_abi::standard)
      std::erase_if(symbols, [](auto& one) { return !one.ends_with('_') || one.ends_with("__"); });
    return symbols;
  }
  if (style == binding::f08_bound_to_c)
    return {boost::to_upper_copy(prefix) + each.name + "_f08ts"};
  const std::string suffix = style == binding::f08 ? "_f08_" : "_f08ts_";
  std::vector<std::string> symbols{prefix + name + suffix};
  if (abi != target_abi::mpich) return symbols;
  if (each.is_twin) symbols.push_back(prefix + name.substr(0, name.size() - 2) + suffix + "large_");
  if (prefix.starts_with('p')) { // It calls its profiling names PMPIR_.
    for (std::string one : std::vector(symbols))
      symbols.push_back(one.insert(prefix.size() - 1, "r"));
  }
  return symbols;
}

/// A body and its symbols. `sharers` are the bindings that it serves.
std::string with_symbols(const routine& each, const std::vector<binding>& sharers, target_abi abi,
                         const std::set<std::string>& translated) {
  const routine_body body(each, sharers[0], translated);
  const std::string id = each.name + (sharers[0] == binding::mpif_h ? "_body" : "_f08_body");
  std::string text = body.definition(id);
  for (const auto& [letter, names] : {std::pair("", "mpi_names"), std::pair("p", "pmpi_names")}) {
    std::vector<std::string> prefixes{letter + boost::to_lower_copy(each.prefix())};
    if (abi == target_abi::openmpi && was_extension_of_open_mpi(each))
      prefixes.push_back(letter + std::string("mpix_"));
    std::string first;
    for (const binding style : sharers) {
      for (const std::string& prefix : prefixes) {
        for (const std::string& symbol : symbols_of(each, prefix, style, abi)) {
          text += first.empty() ? body.entry(first = symbol, id, names)
                                : fmt::format("HERALD_ALIAS({}, {})\n", symbol, first);
        }
      }
    }
  }
  return text;
}

} // namespace

void write_fortran_symbols(const tables& all, target_abi abi, const folders& at) {
  const std::set<std::string> translated = translated_kinds(all);
  std::string text = "#include \"abi_functions.hpp\"\n";
  for (const char* name : {"arguments", "sections", "special_cases", "texts"})
    text += fmt::format("#include \"api/mpi/abi/fortran/{}.hpp\"\n", name);
  text +=
      "#include \"api/mpi/abi/translation/lengths.hpp\"\n\nnamespace herald::abi::fortran {\n\n";
  for (const routine& each : routines_of(all)) {
    // Open MPI's `mpi_f08` has neither large counts nor descriptors.
    if (abi == target_abi::openmpi && each.is_twin) continue;
    binding f08 = binding::f08;
    if (each.has_buffer() && abi != target_abi::openmpi) f08 = binding::f08_with_descriptors;
    if (each.keeps_buffer() && abi == target_abi::standard) f08 = binding::f08_bound_to_c;
    const auto add = [&](const std::vector<binding>& sharers) {
      text += with_symbols(each, sharers, abi, translated);
    };
    if (!each.is_in_f08()) {
      add({binding::mpif_h});
    } else if (each.is_twin) {
      add({f08});
    } else if (f08 == binding::f08 && !each.has("Buffer_place")) {
      add({binding::mpif_h, f08});
    } else {
      add({binding::mpif_h});
      add({f08});
    }
  }
  at.write_code(folder_of(abi) / "fortran_symbols.cpp",
                text + "\n} // namespace herald::abi::fortran\n");
}

} // namespace herald::abi
