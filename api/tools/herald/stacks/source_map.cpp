#include "api/tools/herald/stacks/source_map.hpp"

#include <dwarf.h>

#include <filesystem>
#include <span>

#include <boost/algorithm/string/erase.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/core/demangle.hpp>
#include <fmt/core.h>

#include "actors/metrics/source_lines.hpp"
#include "memory/encoding/text.hpp"

namespace herald::tools {
namespace {

constexpr Dwfl_Callbacks from_files{::dwfl_build_id_find_elf, ::dwfl_standard_find_debuginfo,
                                    ::dwfl_offline_section_address, nullptr};

/// A C++ name goes without its parameters and template arguments, which can fill a screen.
std::string function_name(const char* symbol) {
  std::string name = symbol;
  name.erase(std::min(name.find_first_of(".@"), name.size())); // A clone's or a version's suffix.
  if (!name.starts_with("_Z")) return name;
  std::string whole = boost::core::demangle(name.c_str());
  if (boost::contains(whole, "operator<") || boost::contains(whole, "operator>") ||
      boost::contains(whole, "operator->"))
    return whole;
  boost::erase_all(whole, " const");
  name.clear();
  int depth = 0;
  for (const char letter : whole) {
    if (letter == '<' || letter == '(') ++depth;
    const bool is_spare_colon = letter == ':' && (name.empty() || name.ends_with("::"));
    if (depth == 0 && !is_spare_colon) name += letter;
    if (letter == '>' || letter == ')') --depth;
  }
  return name.ends_with("::operator") ? name + "()" : name;
}

std::string base_name(const char* path) {
  return std::filesystem::path(path).filename();
}

/// Clang writes no table of its units' addresses, and libdw finds a unit only by that.
Dwarf_Die* unit_at(Dwfl_Module* module, Dwarf_Addr address, Dwarf_Addr& bias) {
  Dwarf_Die* unit = ::dwfl_module_addrdie(module, address, &bias);
  if (unit != nullptr && ::dwarf_haspc(unit, address - bias) > 0) return unit;
  for (unit = nullptr; (unit = ::dwfl_module_nextcu(module, unit, &bias)) != nullptr;) {
    if (::dwarf_haspc(unit, address - bias) > 0) break;
  }
  return unit;
}

Dwarf_Word number_in(Dwarf_Die& entry, unsigned attribute) {
  Dwarf_Attribute found;
  Dwarf_Word number = 0;
  ::dwarf_formudata(::dwarf_attr(&entry, attribute, &found), &number);
  return number;
}

std::string name_of_inlined(Dwarf_Die& entry) {
  Dwarf_Attribute found;
  const char* name = ::dwarf_formstring(::dwarf_attr_integrate(&entry, DW_AT_linkage_name, &found));
  if (name == nullptr) name = ::dwarf_diename(&entry);
  return name != nullptr ? function_name(name) : "?";
}

/// The inlined calls under `parent` that hold the address, outermost first.
void find_inlined(Dwarf_Die& parent, Dwarf_Addr address, std::vector<Dwarf_Die>& calls) {
  Dwarf_Die child;
  for (int more = ::dwarf_child(&parent, &child); more == 0;
       more = ::dwarf_siblingof(&child, &child)) {
    const int tag = ::dwarf_tag(&child);
    if (::dwarf_haspc(&child, address) > 0) {
      if (tag == DW_TAG_inlined_subroutine) calls.push_back(child);
      return find_inlined(child, address, calls);
    }
    if (tag == DW_TAG_namespace || tag == DW_TAG_module) find_inlined(child, address, calls);
  }
}

/// Nothing if the unit has no line for the address.
std::vector<std::string> frames_in(Dwarf_Die& unit, Dwarf_Addr address,
                                   const std::string& outermost) {
  Dwarf_Line* const row = ::dwarf_getsrc_die(&unit, address);
  const char* file = ::dwarf_linesrc(row, nullptr, nullptr);
  int line = 0;
  Dwarf_Files* files = nullptr;
  if (file == nullptr || ::dwarf_lineno(row, &line) != 0 ||
      ::dwarf_getsrcfiles(&unit, &files, nullptr) != 0)
    return {};
  std::vector<std::string> frames;
  const auto add = [&](const std::string& function) {
    frames.push_back(
        fmt::format("{} at {}:{}", function, file != nullptr ? base_name(file) : "?", line));
  };
  std::vector<Dwarf_Die> calls;
  for (find_inlined(unit, address, calls); !calls.empty(); calls.pop_back()) {
    add(name_of_inlined(calls.back()));
    file = ::dwarf_filesrc(files, number_in(calls.back(), DW_AT_call_file), nullptr, nullptr);
    line = static_cast<int>(number_in(calls.back(), DW_AT_call_line));
  }
  add(outermost);
  return frames;
}

} // namespace

Dwfl_Module* source_map::module_of(const std::string& file) {
  const auto [entry, is_new] = files_.try_emplace(file);
  auto& [session, module] = entry->second;
  if (is_new) {
    session.reset(::dwfl_begin(&from_files));
    module = ::dwfl_report_elf(session.get(), file.c_str(), file.c_str(), -1, 0, true);
    ::dwfl_report_end(session.get(), nullptr, nullptr);
  }
  return module;
}

std::string source_map::symbol_at(const memory::code_place& place) {
  const char* symbol = ::dwfl_module_addrname(module_of(place.file), place.offset);
  return symbol != nullptr ? memory::printable(function_name(symbol)) : "";
}

std::string source_map::variable_at(const memory::code_place& place) {
  GElf_Off offset = 0;
  GElf_Sym details;
  const char* symbol = ::dwfl_module_addrinfo(module_of(place.file), place.offset, &offset,
                                              &details, nullptr, nullptr, nullptr);
  if (symbol == nullptr || offset >= details.st_size) return {};
  const std::string name = memory::printable(function_name(symbol));
  return offset == 0 ? name : fmt::format("{}+{}", name, offset);
}

std::vector<std::string> source_map::look_up(const memory::code_place& place) {
  Dwfl_Module* const module = module_of(place.file);
  if (module == nullptr) return {actors::bare_text_of(place)};
  GElf_Off offset = 0;
  GElf_Sym details;
  const char* symbol =
      ::dwfl_module_addrinfo(module, place.offset, &offset, &details, nullptr, nullptr, nullptr);
  if (symbol == nullptr) return {actors::bare_text_of(place)};
  const std::string function = function_name(symbol);
  Dwarf_Addr bias = 0;
  Dwarf_Die* const unit = unit_at(module, place.offset, bias);
  std::vector<std::string> frames;
  if (unit != nullptr) frames = frames_in(*unit, place.offset - bias, function);
  if (frames.empty())
    frames.push_back(
        fmt::format("{}+{:#x} in {}", function, offset, base_name(place.file.c_str())));
  for (std::string& each : frames) each = memory::printable(each);
  return frames;
}

const std::vector<std::string>& source_map::frames_at(const memory::code_place& place) {
  const auto found = known_.find(place);
  return found != known_.end() ? found->second : known_[place] = look_up(place);
}

} // namespace herald::tools
