#pragma once

#include <elfutils/libdwfl.h>

#include <map>
#include <memory>
#include <vector>

#include "memory/os/code_place.hpp"

namespace herald::tools {

using dwfl_session = std::unique_ptr<Dwfl, decltype([](Dwfl* session) { ::dwfl_end(session); })>;

/// Turns places in programs and libraries into words. It reads each file once.
class source_map {
public:
  /// As `actors::source_lines_of` gives them, innermost first.
  const std::vector<std::string>& frames_at(const memory::code_place& place);

  /// Its function's name by the symbol table alone, or nothing.
  std::string symbol_at(const memory::code_place& place);

  /// Such as `flags` or `flags+16`, for a place in a program's data. Or else nothing.
  std::string variable_at(const memory::code_place& place);

private:
  struct opened_file {
    dwfl_session session;
    Dwfl_Module* module = nullptr;
  };

  Dwfl_Module* module_of(const std::string& file);
  std::vector<std::string> look_up(const memory::code_place& place);

  std::map<std::string, opened_file> files_;
  std::map<memory::code_place, std::vector<std::string>> known_;
};

} // namespace herald::tools
