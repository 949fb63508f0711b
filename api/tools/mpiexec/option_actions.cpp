#include "api/tools/mpiexec/option_actions.hpp"

#include <algorithm>
#include <cstdlib>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <fmt/core.h>

#include "api/tools/mpiexec/options.hpp"
#include "api/tools/mpiexec/text_file.hpp"
#include "transport/bootstrap/pmi_wire.hpp"

namespace herald::launcher {
namespace {

void set_once(const option_use& use, std::optional<std::string>& choice) {
  if (choice && *choice != use.value())
    throw usage_error(
        fmt::format("{} names hosts again, but a program has one list", use.spelling));
  choice = use.value();
  // Only Hydra and Intel MPI have these spellings.
  for (const char* theirs : {"-f", "-hosts", "-machinefile"})
    use.job().mapping.goes_round |= use.spelling == theirs;
}

/// Open MPI copies output to its files, unless `:nocopy` follows. Returns what comes before that,
/// as a pattern.
std::string take_file_qualifiers(const option_use& use, std::string text, bool& has_job_folder) {
  use.job().format.copies = true;
  for (std::size_t colon = 0; (colon = text.rfind(':')) != std::string::npos; text.resize(colon)) {
    const std::string word = boost::to_lower_copy(text.substr(colon + 1));
    if (word != "nocopy" && word != "copy" && word != "nojobid") break;
    use.job().format.copies &= word != "nocopy";
    has_job_folder &= word != "nojobid";
  }
  if (text.empty()) use.reject(use.value(), "a path");
  return boost::replace_all_copy(text, "%", "%%");
}

} // namespace

void set_variable(const option_use& use, program& in) {
  const std::string& word = use.value();
  const std::size_t equals = word.find('=');
  if (equals == 0 || word.empty()) use.reject(word, "a variable's name");
  in.environment[word.substr(0, equals)] =
      equals != std::string::npos ? word.substr(equals + 1) : use.values.at(1);
}

void take_export(option_use& use) {
  request_builder& state = use.state;
  const std::string& word = use.value();
  if (word.empty() || word.find('=') != std::string::npos)
    return set_variable(use, state.is_before_first_program ? state.shared : state.current());
  if (!word.ends_with('*')) {
    if (std::getenv(word.c_str()) == nullptr)
      fmt::print(stderr, "mpiexec: warning: {} names {}, which is not set\n", use.spelling, word);
    return state.export_variable(word);
  }
  for (char** each = environ; *each != nullptr; ++each) {
    const std::string name = split(*each, "=").front();
    if (name.starts_with(word.substr(0, word.size() - 1))) state.export_variable(name);
  }
}

void limit_variables(const option_use& use, program& in) {
  if (!in.inherited) in.inherited.emplace();
  for (const std::string& list : use.values) {
    for (const std::string& name : split(list, ",")) {
      if (!name.empty()) in.inherited->insert(name);
    }
  }
}

/// A parameter with a bearing on the job is one that a variable may set too.
void take_mca_parameter(option_use& use) {
  const std::string& key = use.values[0];
  const option_use named{use.state, use.spelling + ' ' + key, {}};
  if (key == "mca_base_env_list") {
    for (const std::string& each : split(use.values[1], ";")) {
      if (!each.empty()) named.as("-x", each);
    }
    return;
  }
  for (const auto& [variable, meant] : option_variables()) {
    if (std::string_view(variable).ends_with("_MCA_" + key)) return named.as(meant, use.values[1]);
  }
  use.ignore("it tunes Open MPI; see herald info for Herald's settings");
}

void take_hosts(option_use& use) {
  set_once(use, use.state.hosts().list);
}

void take_host_file(option_use& use) {
  set_once(use, use.state.hosts().file);
}

void take_launcher(option_use& use) {
  const std::size_t which = use.choice({"srun", "slurm", "prrte", "hydra", "ssh", "rsh", "fork",
                                        "lsf", "sge", "pbs", "ll", "manual"});
  use.job().starter = which < 2    ? cluster_launcher::srun
                      : which == 2 ? cluster_launcher::prrte
                                   : cluster_launcher::hydra;
  if (which > 3) use.job().hydra_options["-launcher"] = use.value();
}

void pass_to_hydra(option_use& use) {
  const std::string name(split(find_option(use.spelling).names, " ").front());
  use.job().hydra_options[name] = use.values.empty() ? "" : use.path();
}

void take_output(option_use& use) {
  use.pass_to_ranks("--output");
  output_format& format = use.job().format;
  for (const std::string& each : split(use.value(), ",")) {
    const std::size_t equals = std::min(each.find('='), each.size());
    const std::string word = boost::to_lower_copy(each.substr(0, equals));
    const bool is_folder = word == "dir" || word == "directory";
    if (word == "tag" || word == "rank") {
      format.prefix = rank_tag;
    } else if (word == "timestamp") {
      format.has_timestamps = true;
    } else if (word == "merge" || word == "merge-stderr-to-stdout") {
      format.merges = true;
    } else if ((is_folder || word == "file" || word == "filename") && equals != each.size()) {
      bool has_job_folder = true;
      const std::string stem = take_file_qualifiers(use, each.substr(equals + 1), has_job_folder);
      if (is_folder) {
        const std::string folder = stem + (has_job_folder ? "/%J/rank.%R/" : "/rank.%R/");
        format.files = {folder + "stdout", folder + "stderr"};
      } else {
        format.files = {stem + ".%G%R.out", stem + ".%G%R.err"};
      }
    } else {
      use.reject(each, "tag, timestamp, merge-stderr-to-stdout, dir=DIR or file=NAME");
    }
  }
}

void take_output_filename(option_use& use) {
  use.pass_to_ranks("--output-filename");
  bool has_job_folder = false;
  use.job().format.files.fill(take_file_qualifiers(use, use.value(), has_job_folder) + ".%G%R");
}

void set_file_pattern(option_use& use, std::size_t stream) {
  use.pass_to_ranks(stream == 0 ? "-outfile-pattern" : "-errfile-pattern");
  if (has_field(use.path(), "t")) use.refuse("a file's name cannot change with the time");
  use.job().format.files.at(stream) = use.path();
}

void take_display(option_use& use) {
  for (const std::string& each : split(boost::to_lower_copy(use.value()), ",")) {
    if (each == "bind" || each == "bindings") {
      use.as("--report-bindings", "");
    } else if (each == "map" || each == "map-devel" || each == "allocation") {
      use.job().shows_map = true;
    } else {
      option_use{use.state, use.spelling, {each}}.ignore("it only prints details; see herald info");
    }
  }
}

void take_input_rank(option_use& use) {
  const std::optional<int> rank = transport::pmi::parse_integer(use.value());
  if (use.value() == "all") use.refuse("only one rank can read the input");
  if (use.value() != "none" && rank.value_or(-1) < 0) use.reject(use.value(), "a rank, or none");
  use.job().input_rank = rank;
}

} // namespace herald::launcher
