#include "api/tools/mpiexec/option_use.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

#include <fmt/format.h>

#include "api/tools/mpiexec/host_names.hpp"
#include "api/tools/mpiexec/options.hpp"
#include "api/tools/mpiexec/text_file.hpp"
#include "transport/bootstrap/pmi_wire.hpp"

namespace herald::launcher {

void request_builder::begin_program() {
  is_before_first_program = job.programs.empty();
  job.programs.emplace_back();
}

void request_builder::share_current() {
  shared.directory = std::exchange(current().directory, {});
  shared.search_path = std::exchange(current().search_path, {});
  current().environment.merge(shared.environment);
  shared.environment = std::exchange(current().environment, {});
  is_before_first_program = false;
}

bool request_builder::agrees_with_other_programs(std::string_view name, const std::string& value) {
  if (value.starts_with(':')) return true;
  auto& [owner, last] =
      placements_.try_emplace(std::string(name), job.programs.size(), value).first->second;
  if (owner == job.programs.size()) last = value;
  return last == value;
}

void request_builder::export_variable(const std::string& name) {
  exports_.emplace(is_before_first_program ? 0 : job.programs.size(), name);
}

job_request request_builder::finish() {
  for (std::size_t number = 1; program& each : job.programs) {
    if (!each.inherited && !inherit_all.contains(number)) each.inherited = shared.inherited;
    std::map<std::string, std::string> defaults = shared.environment;
    for (const auto& [owner, name] : exports_) {
      if (owner == number) defaults.erase(name);
      if (each.inherited && (owner == 0 || owner == number)) each.inherited->insert(name);
    }
    each.environment.merge(defaults);
    if (each.directory.empty()) each.directory = shared.directory;
    if (each.search_path.empty()) each.search_path = shared.search_path;
    if (job.programs.size() > 1) each.ranks = std::max(each.ranks, 1U);
    ++number;
  }
  // Open MPI installs such a file with only comments.
  const auto names_hosts = [](const std::string& path) {
    bool any = false;
    read_lines(path, "host file", [&](std::string_view line) { any |= !fields_in(line).empty(); });
    return any;
  };
  if (!job.hosts && default_host_file && names_hosts(*default_host_file))
    job.hosts.file = default_host_file;
  return std::move(job);
}

void option_use::apply(const option& entry) {
  // A lone qualifier, as in `--map-by :PE=2`, leaves the rest of a default in force.
  if (values.empty() || !value().starts_with(':')) state.note_use(entry);
  if (entry.take != nullptr) return entry.take(*this);
  if (entry.where == option::section::refused) refuse(entry.text);
  if (entry.where == option::section::ignored) ignore(entry.text);
  if (entry.where != option::section::synonym) return;
  const std::size_t blank = std::min(entry.text.find(' '), entry.text.size());
  std::string meant(entry.text.substr(std::min(blank + 1, entry.text.size())));
  if (!values.empty()) meant.replace(meant.find(entry.values), entry.values.size(), value());
  as(entry.text.substr(0, blank), meant);
}

void option_use::as(std::string_view name, const std::string& value) const {
  option_use{state, spelling, {value}}.apply(find_option(name));
}

void option_use::pass_to_ranks(std::string_view name) const {
  const bool has_value = find_option(name).value_count() != 0;
  job().rank_options.push_back(has_value ? fmt::format("{}={}", name, value()) : std::string(name));
}

unsigned option_use::count(const std::string& text) const {
  const auto number = static_cast<unsigned>(transport::pmi::parse_integer(text).value_or(0));
  if (number == 0 || number > max_job_ranks) {
    reject(text, fmt::format("a number from 1 to {}, or to {} on several hosts", max_local_ranks,
                             max_job_ranks));
  }
  return number;
}

std::chrono::duration<double> option_use::seconds(bool may_be_zero) const {
  double number = 0;
  const char* end = value().data() + value().size();
  const std::from_chars_result read = std::from_chars(value().data(), end, number);
  const bool valid = read.ec == std::errc() && read.ptr == end &&
                     (may_be_zero ? number >= 0 : number > 0) && number < 1e9;
  if (!valid)
    reject(value(),
           may_be_zero ? "a number of seconds, 0 or more" : "a positive number of seconds");
  return std::chrono::duration<double>(number);
}

const std::string& option_use::path() const {
  if (value().empty()) reject("", "a path");
  return value();
}

std::size_t option_use::choice(std::initializer_list<std::string_view> words) const {
  const auto* found = std::ranges::find(words, value());
  if (found != words.end()) return static_cast<std::size_t>(found - words.begin());
  reject(value(),
         fmt::format("{} or {}", fmt::join(words.begin(), words.end() - 1, ", "), words.end()[-1]));
}

void option_use::reject(std::string_view text, std::string_view accepted) const {
  throw usage_error(fmt::format("{} is {}, but must be {}", spelling, excerpt(text), accepted));
}

void option_use::refuse(std::string_view reason) const {
  throw usage_error(fmt::format("{}{}{} is not served: {}", spelling, values.empty() ? "" : " ",
                                fmt::join(values, " "), reason));
}

void option_use::ignore(std::string_view reason) const {
  fmt::print(stderr, "mpiexec: warning: ignoring {}{}{}: {}\n", spelling, values.empty() ? "" : " ",
             fmt::join(values, " "), reason);
}

} // namespace herald::launcher
