// What a Fortran compiler reads: mpif.h and the modules. fortran/*.in has the parts written by
// hand.

#include <algorithm>

#include <boost/algorithm/string.hpp>
#include <fmt/core.h>

#include "api/mpi/abi/generator/fortran_routine.hpp"
#include "api/mpi/abi/generator/outputs.hpp"

namespace herald::abi {
namespace {

// mpif.h must be valid in both source forms, so its lines start in column 7 and are never
// continued.
constexpr const char* margin = "      ";

bool is_fortran_constant(const constant& each, const constant_group& group) {
  const bool is_number = group.type == "macro" || group.type == "int" || group.type == "MPI_Offset";
  return is_number && !each.name.starts_with("T_") && !each.name.starts_with("F_") &&
         !each.name.starts_with("HERALD_");
}

std::string number_constants(const tables& all) {
  std::string text;
  for (const constant_group& group : all.groups) {
    for (const constant& each : group.members) {
      if (!is_fortran_constant(each, group)) continue;
      // C's limits on texts count a null character, but for that on an info's value.
      const bool counts_null = each.name.starts_with("MAX_") && each.name != "MAX_INFO_VAL";
      text += fmt::format("{}integer{}, parameter :: {} = {}\n", margin,
                          group.type == "MPI_Offset" ? "(8)" : "", fortran_name(each),
                          each.number() - (counts_null ? 1 : 0));
    }
  }
  return text;
}

std::string handle_constants(const tables& all, bool is_f08) {
  std::string text;
  for (const constant_group& group : all.groups) {
    for (const constant& each : group.members) {
      if (!is_fortran_handle(each)) continue;
      text += fmt::format(fmt::runtime(is_f08 ? "  type(MPI_{1}), parameter :: {2} = MPI_{1}({3})\n"
                                              : "{0}integer, parameter :: {2} = {3}\n"),
                          margin, each.kind, fortran_name(each), each.number());
    }
  }
  return text;
}

/// `pattern` once for each kind of handle, which takes the place of its `{0}`.
std::string for_each_handle(const tables& all, const std::string& pattern) {
  std::string text;
  for (const constant_group& group : all.groups) {
    if (!group.members.empty() && is_handle(group.members[0].kind))
      text += fmt::format(fmt::runtime(pattern), group.members[0].kind);
  }
  return text;
}

/// The directives with which gfortran and flang let these dummies take any argument.
std::string unchecked(const std::string& names) {
  return fmt::format("!GCC$ ATTRIBUTES NO_ARG_CHECK :: {0}\n!DIR$ IGNORE_TKR {0}\n", names);
}

/// The interface of a routine with a buffer, which checks only the number of arguments, so that old
/// programs compile. Without `target`, a compiler takes a buffer to be out of MPI's reach once the
/// call has returned. Routines cannot share an abstract interface: with that, gfortran 12 passes
/// some arrays as descriptors.
std::string include_file_interface(const std::string& name, bool has_text, std::size_t count) {
  std::string names = "a";
  for (char letter = 'b'; names.size() < 2 * count - 1; ++letter) names += {',', letter};
  return fmt::format(
      "{0}subroutine {1}({2}{3})\n{4}{0}integer, dimension(*), target :: {3}\n{5}{0}end "
      "subroutine\n",
      margin, name, has_text ? "text," : "", names,
      has_text ? margin + std::string("character(*) text\n") : "", unchecked(names));
}

std::string include_file_interfaces(const std::vector<routine>& routines) {
  std::string text = margin + ("interface\n" + include_file_interface("MPI_F_sync_reg", false, 1));
  for (const routine& each : routines) {
    if (!each.has_buffer() || each.is_twin) continue;
    const bool has_text = each.has("char"); // That is always the first argument.
    text += include_file_interface(each.generic_name(), has_text,
                                   each.dummies().size() + (has_text ? 0 : 1));
  }
  return text + margin + "end interface\n";
}

/// The modules' one interface for any type and rank needs Fortran 2018, which mpif.h cannot assume.
std::string include_file_sizeof() {
  std::string text = margin + std::string("interface MPI_SIZEOF\n");
  for (const std::string type : {"integer*1", "integer*2", "integer*4", "integer*8", "real*4",
                                 "real*8", "complex*8", "complex*16", "logical*4", "character*1"}) {
    const std::string base = type.substr(0, type.find('*'));
    const int bytes = std::stoi(type.substr(base.size() + 1));
    std::string shape;
    for (int rank = 0; rank <= 7; shape = rank++ == 0 ? "(*)" : "(1," + shape.substr(1)) {
      text += fmt::format(
          "{0}subroutine HERALD_SIZEOF_{1}_{2}{3}(x,size,ierror)\n"
          "{0}{2}({4}) x{5}\n{0}integer size, ierror\n{0}end subroutine\n",
          margin, bytes, base, rank, base == "complex" ? bytes / 2 : bytes, shape);
    }
  }
  return text + margin + "end interface\n";
}

enum class module_style { mpi, mpi_with_c_ptr, mpi_f08 };

std::string dummy_name(const parameter& one) {
  return one.name == "indx" ? "index" : one.name;
}

std::string dummy_type(const parameter& one, module_style style) {
  const bool is_f08 = style == module_style::mpi_f08;
  if (one.is_callback()) {
    const std::string type = one.kind.starts_with("MPIX_") ? one.kind : "MPI_" + one.kind;
    return is_f08 ? fmt::format("procedure({})", type) : "external";
  }
  if (is_f08 && (is_handle(one.kind) || one.kind == "Status"))
    return fmt::format("type(MPI_{})", one.kind);
  if (one.kind == "Buffer_place" || (one.kind == "Address" && style != module_style::mpi))
    return "type(c_ptr)";
  if (one.kind == "Aint" || one.kind == "Address" || one.kind == "Attribute")
    return "integer(MPI_ADDRESS_KIND)";
  if (one.kind == "Offset" || one.kind == "Displacement") return "integer(MPI_OFFSET_KIND)";
  if (one.kind == "Count") return "integer(MPI_COUNT_KIND)";
  if (one.kind == "char") return "character(*)";
  return one.kind.starts_with("Logical") ? "logical" : "integer";
}

std::string dummy_shape(const parameter& one, module_style style) {
  if (one.name == "ranges") return "(3, *)";
  if (one.name == "array_of_argv") return "(count, *)";
  const bool is_array =
      one.kind == "char" ? one.plain.find("*" + one.name + '[') != std::string::npos
                         : one.plain.ends_with("[]") || one.kind == "Weight" || !one.length.empty();
  if (one.kind == "Status" && style != module_style::mpi_f08)
    return is_array ? "(MPI_STATUS_SIZE, *)" : "(MPI_STATUS_SIZE)";
  return is_array ? "(*)" : "";
}

/// As in the standard, a result that a program can decline with a special constant has no intent.
std::string dummy_attributes(const routine& each, const parameter& one) {
  const std::string direction = one.direction();
  const bool may_be_special =
      is_buffer(one) || one.kind == "Status" || one.kind == "Weight" || one.kind == "Spawn_error";
  const bool has_intent = !one.is_callback() && (direction != "out" || !may_be_special);
  const std::string intent = has_intent ? ", intent(" + direction + ')' : "";
  if (is_buffer(one) && each.keeps_buffer()) return intent + ", asynchronous, target";
  const bool is_written_later = each.gives_request() && one.kind == "int" && direction == "inout";
  return intent + (is_written_later ? ", asynchronous, target" : "");
}

std::string dummy_declaration(const routine& each, const parameter& one, module_style style) {
  const bool is_f08 = style == module_style::mpi_f08;
  const std::string name = dummy_name(one);
  if (!is_f08 && (is_buffer(one) || one.kind == "Buffer_place"))
    return fmt::format("      type(*), target :: {}(*)\n{}", name, unchecked(name));
  const std::string attributes = is_f08 ? dummy_attributes(each, one) : "";
  if (is_buffer(one)) return fmt::format("      type(*){} :: {}(..)\n", attributes, name);
  return fmt::format("      {}{} :: {}{}\n", dummy_type(one, style), attributes, name,
                     dummy_shape(one, style));
}

std::string interface_body(const routine& each, const char* letter, module_style style) {
  std::string name = letter + each.prefix() + each.name;
  if (style == module_style::mpi_with_c_ptr) name += "_cptr";
  if (style == module_style::mpi_f08) name += each.has_buffer() ? "_f08ts" : "_f08";
  std::vector<std::string> names;
  std::string declarations;
  for (const parameter& one : each.dummies()) {
    names.push_back(dummy_name(one));
    declarations += dummy_declaration(each, one, style);
  }
  if (each.has_ierror()) {
    names.emplace_back("ierror");
    declarations += style == module_style::mpi_f08
                        ? "      integer, optional, intent(out) :: ierror\n"
                        : "      integer :: ierror\n";
  }
  if (!each.result.empty()) {
    declarations += fmt::format(
        "      {} :: {}\n",
        each.result == "double" ? "double precision" : "integer(MPI_ADDRESS_KIND)", name);
  }
  const bool has_c_ptr = declarations.find("c_ptr") != std::string::npos;
  // Only then does gfortran pass a section such as `particles%x` itself, and not a passing copy.
  const bool is_bound_to_c = style == module_style::mpi_f08 && each.keeps_buffer();
  return fmt::format(
      "    {0} {1}({2}){3}\n{4}      import\n{5}    end {0}\n",
      each.result.empty() ? "subroutine" : "function", name, boost::join(names, ", &\n        "),
      is_bound_to_c ? " &\n        bind(c, name='" + name + "')" : "",
      has_c_ptr ? "      use, intrinsic :: iso_c_binding, only: c_ptr\n" : "", declarations);
}

/// Those of `mpi` are not generic unless they must be, so that any array can be passed for another.
std::string module_interfaces(const std::vector<routine>& routines, bool is_f08) {
  std::string text;
  for (const char* letter : {"", "P"}) {
    for (const routine& each : routines) {
      const auto add = [&](bool is_generic, module_style style) {
        text += fmt::format("  interface {}\n{}  end interface\n",
                            is_generic ? letter + each.generic_name() : "",
                            interface_body(each, letter, style));
      };
      if (is_f08) {
        if (each.is_in_f08()) add(true, module_style::mpi_f08);
      } else if (each.is_removed &&
                 !each.has_buffer()) { // Programs differ on their integers' kind.
        text += fmt::format("  external {}{}\n", letter, each.generic_name());
      } else if (!each.is_twin) {
        add(each.has("Address"), module_style::mpi);
        if (each.has("Address")) add(true, module_style::mpi_with_c_ptr);
      }
    }
  }
  return text;
}

} // namespace

void write_fortran_interfaces(const tables& all, const folders& at) {
  const std::vector<routine> routines = routines_of(all);
  const std::string shared = at.read("fortran/constants.in") + number_constants(all);
  const std::string integers = at.read("fortran/integer_handles.in") + handle_constants(all, false);

  std::string header = filled(at.read("fortran/mpif.h.in"), "@CONSTANTS@", shared + integers);
  header = filled(header, "@SIZEOF@", include_file_sizeof());
  at.write("include/mpif.h", filled(header, "@INTERFACES@", include_file_interfaces(routines)));
  at.write("include/implicit/mpif.h", filled(header, "@INTERFACES@", ""));

  std::string modules = at.read("fortran/modules.f90.in");
  for (const char* part : {"TYPES", "OPERATORS"}) { // Each is a pattern between two markers.
    const std::string open = fmt::format("@BEGIN {}@\n", part);
    const std::string close = fmt::format("@END {}@\n", part);
    const std::size_t start = modules.find(open);
    const std::size_t end = modules.find(close);
    modules.replace(
        start, end + close.size() - start,
        for_each_handle(all, modules.substr(start + open.size(), end - start - open.size())));
  }
  modules = filled(modules, "@CONSTANTS@", shared);
  modules = filled(modules, "@INTEGER HANDLES@", integers);
  modules = filled(modules, "@MPI INTERFACES@", module_interfaces(routines, false));
  modules = filled(modules, "@TYPED HANDLES@", handle_constants(all, true));
  modules = filled(modules, "@MPI_F08 INTERFACES@", module_interfaces(routines, true));
  at.write("generated/modules.f90", modules);
}

} // namespace herald::abi
