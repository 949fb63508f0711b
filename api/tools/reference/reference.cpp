#include "api/tools/reference/reference.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

namespace herald::tools {
namespace {

using entry = program_reference::entry;
using section = program_reference::section;

/// `\&` keeps a line's first character from being taken for a request.
std::string roff(std::string text) {
  boost::replace_all(text, "\\", "\\e");
  boost::replace_all(text, "-", "\\-");
  return "\\&" + text;
}

/// The branches of a `case` on the previous word, for the options that take a value.
std::string value_branches(const section& part) {
  std::string branches;
  for (const entry& each : part.entries) {
    if (!each.is_offered || each.values.empty()) continue;
    const bool has_choices =
        each.values.find('|') != std::string::npos && std::ranges::all_of(each.values, [](char at) {
          return at == '|' || (at >= 'a' && at <= 'z');
        });
    branches += fmt::format("    {}) words='{}' ;;\n", fmt::join(each.names, " | "),
                            has_choices ? boost::replace_all_copy(each.values, "|", " ") : "");
  }
  return branches;
}

void write(const std::filesystem::path& file, const std::string& text) {
  std::filesystem::create_directories(file.parent_path());
  if (!(std::ofstream(file) << text << std::flush))
    throw std::system_error(errno, std::generic_category(), "writing " + file.string());
}

} // namespace

std::string manual_page(const program_reference& program) {
  const std::string& name = program.names.front();
  std::string page = fmt::format(
      ".TH {} 1 \"\" Herald\n.nh\n.ad l\n.SH NAME\n{} \\- {}\n.SH SYNOPSIS\n.B {}\n{}\n"
      ".SH DESCRIPTION\n{}\n",
      name, fmt::join(program.names, ", "), program.summary, name, roff(program.usage),
      roff(program.description));
  for (const section& part : program.sections) {
    page += fmt::format(".SS \"{}\"\n", roff(part.title));
    if (!part.text.empty()) page += roff(part.text) + '\n';
    for (const entry& each : part.entries) {
      page += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n",
                          roff(fmt::format("{}", fmt::join(each.names, ", "))), roff(each.values),
                          roff(each.text));
    }
  }
  return page + fmt::format(".SH \"SEE ALSO\"\n.BR {} (1)\n", program.see_also);
}

std::string bash_completion(const program_reference& program) {
  std::string options;
  std::string subcommands;
  std::string by_subcommand;
  std::string by_previous;
  for (const section& part : program.sections) {
    std::string names;
    for (const entry& each : part.entries) {
      for (const std::string& name : each.names) {
        if (each.is_offered && name.starts_with('-')) names += ' ' + name;
      }
    }
    if (part.subcommand.empty()) {
      options += names;
      by_previous += value_branches(part);
      continue;
    }
    subcommands += ' ' + part.subcommand;
    by_subcommand += fmt::format("    {})\n    words='{}'\n    case $3 in\n{}    esac ;;\n",
                                 part.subcommand, names, value_branches(part));
  }
  // With no word to offer, bash offers files.
  return fmt::format(R"sh(_herald_complete_{0}() {{
  local words='{1}'
  [[ $2 != -* ]] || words='{2}'
  ((COMP_CWORD == 1)) || case ${{COMP_WORDS[1]}} in
{3}  esac
  case $3 in
{4}  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")
}}
complete -o default -F _herald_complete_{0} {5}
)sh",
                     program.names.front(), subcommands, options, by_subcommand, by_previous,
                     fmt::join(program.names, " "));
}

bool write_reference_if_asked(std::span<char* const> arguments, program_reference (*describe)()) {
  if (arguments.size() != 2 || arguments[0] != std::string_view("--write-reference")) return false;
  const std::filesystem::path share = arguments[1];
  const program_reference program = describe();
  for (const std::string& name : program.names) {
    write(share / "man/man1" / (name + ".1"), manual_page(program));
    write(share / "bash-completion/completions" / name, bash_completion(program));
  }
  return true;
}

} // namespace herald::tools
