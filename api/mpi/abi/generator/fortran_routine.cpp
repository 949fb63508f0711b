#include "api/mpi/abi/generator/fortran_routine.hpp"

#include <algorithm>
#include <functional>

#include <boost/algorithm/string/case_conv.hpp>

namespace herald::abi {
namespace {

/// To Fortran these three are one type.
std::string kinds_in_fortran(const function& each) {
  std::string kinds;
  for (const parameter& one : each.parameters)
    kinds += one.kind == "Aint" || one.kind == "Offset" ? "Count" : one.kind;
  return kinds;
}

} // namespace

bool routine::has(const std::string& kind) const {
  return std::ranges::count(parameters, kind, &parameter::kind) != 0;
}

bool routine::has_buffer() const {
  return std::ranges::any_of(parameters, is_buffer);
}

bool routine::gives_request() const {
  return !parameters.empty() && parameters.back().plain == "Request *request" &&
         parameters.back().note.empty();
}

bool routine::keeps_buffer() const {
  const auto is_kept = [&](const parameter& one) {
    return is_buffer(one) &&
           (gives_request() || has("Win") || one.note == "contiguous" || name.ends_with("_begin") ||
            name.ends_with("_end") || name == "Get_address" || name == "Free_mem");
  };
  return name != "Checkpoint_start" && std::ranges::any_of(parameters, is_kept);
}

bool routine::is_in_f08() const {
  return !is_removed && !name.starts_with("Attr_") && !name.starts_with("Keyval_");
}

std::string routine::generic_name() const {
  const bool is_overload = is_twin && std::ranges::none_of(parameters, &parameter::is_callback);
  return prefix() + (is_overload ? name.substr(0, name.size() - 2) : name);
}

std::vector<parameter> routine::dummies() const {
  std::vector<parameter> kept = parameters;
  std::erase_if(kept, std::not_fn(is_in_fortran));
  return kept;
}

std::vector<routine> routines_of(const tables& all) {
  std::vector<routine> routines;
  for (const function& each : all.functions) {
    if (each.name.starts_with("T_") || each.name.ends_with("_toint") ||
        each.name.ends_with("_fromint"))
      continue;
    const bool is_twin = each.name.ends_with("_c"); // It follows its sibling.
    if (is_twin && kinds_in_fortran(each) == kinds_in_fortran(routines.back())) continue;
    routines.push_back({each, false, is_twin});
  }
  for (const function& each : all.removed) routines.push_back({each, true, false});
  return routines;
}

bool is_buffer(const parameter& one) {
  return one.kind == "Buffer" || one.kind == "void";
}

/// A spawn's `argv` is the only one that has a length.
bool is_in_fortran(const parameter& one) {
  return one.name != "argc" && one.name != "..." && (one.name != "argv" || !one.length.empty());
}

bool is_fortran_handle(const constant& each) {
  return is_handle(each.kind) && !each.name.starts_with("HERALD_");
}

std::string fortran_name(const constant& each) {
  if (each.name == "MPIX_LB" || each.name == "MPIX_UB") return "MPI_" + each.name.substr(5);
  return each.is_standard() ? "MPI_" + each.name : each.name;
}

std::vector<std::string> spellings_of(const std::string& name) {
  const std::string lower = boost::to_lower_copy(name);
  std::vector<std::string> spellings{lower + '_', lower + "__", boost::to_upper_copy(name)};
  if (lower.starts_with('p')) spellings.push_back(lower);
  return spellings;
}

} // namespace herald::abi
