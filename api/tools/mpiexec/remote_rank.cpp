#include "api/tools/mpiexec/remote_rank.hpp"

#include <cstdlib>
#include <filesystem>

#include <fmt/format.h>

#include "api/tools/mpiexec/command_line.hpp"
#include "api/tools/mpiexec/process.hpp"
#include "api/tools/mpiexec/supervisor.hpp"
#include "api/tools/mpiexec/text_file.hpp"
#include "transport/bootstrap/environment.hpp"
#include "transport/bootstrap/host_name.hpp"
#include "transport/bootstrap/process_mapping.hpp"

namespace herald::launcher {
namespace {

/// By `cluster_launcher`.
constexpr std::array<std::string_view, 3> marks{"--rank-of-srun", "--rank-of-hydra",
                                                "rank-of-prrte"};
constexpr std::array rank_variables{"SLURM_PROCID", "PMI_RANK", "PMIX_RANK"};

/// Three lists between blanks, each of which may be empty: `NAME/INTERFACE/BINDING` for each host,
/// and a rank file's slots for each rank, both with `|` between; and the number of objects.
constexpr const char* plan_variable = "MPIEXEC_PLAN";

/// The launchers take a lone colon for their own separator, and PRRTE looks for its options among a
/// program's arguments too. So such words travel behind this.
constexpr char escape = '+';

bool names_hosts_in_output(const output_format& format) {
  return has_field(fmt::format("{} {}", format.prefix, fmt::join(format.files, " ")), "h");
}

void publish_plan(const job_request& request, const plan& where) {
  transport::publish_hosts(where.map.host_of_each_rank());
  const host_list& hosts = where.map.used_hosts();
  const auto is_special = [](const host& each) {
    return !each.interface.empty() || !each.binding.empty();
  };
  std::vector<std::string> entries;
  if (request.reports_bindings || names_hosts_in_output(request.format) ||
      std::ranges::any_of(hosts, is_special)) {
    for (const host& each : hosts)
      entries.push_back(fmt::format("{}/{}/{}", each.name, each.interface, each.binding));
  }
  transport::set_long_variable(plan_variable,
                               fmt::format("{} {} {}", fmt::join(entries, "|"),
                                           fmt::join(where.slot_lists, "|"), where.objects));
}

host_share take_share(unsigned rank, unsigned size) {
  const std::vector<int> host_of = transport::published_hosts(size);
  const std::vector<std::string> lists = split(transport::long_variable(plan_variable), " ");
  transport::set_long_variable(plan_variable, "");
  if (rank >= size)
    throw launch_error(1, fmt::format("rank {} was started for a job of {}", rank, size));
  if (host_of.empty() || lists.size() != 3)
    throw launch_error(1, "the launcher has not passed the environment on to this host");
  host_share share{{transport::this_host()},
                   static_cast<unsigned>(host_of[rank]),
                   {},
                   {},
                   static_cast<unsigned>(std::stoul(lists[2]))};
  if (!lists[0].empty()) {
    const std::vector<std::string> fields = split(split(lists[0], "|").at(share.number), "/");
    share.place = {.name = fields.at(0), .interface = fields.at(1), .binding = fields.at(2)};
  }
  const std::vector<std::string> slot_lists = split(lists[1], "|");
  for (unsigned each = 0; each < size; ++each) {
    if (host_of[each] != host_of[rank]) continue;
    share.ranks.push_back(each);
    if (!lists[1].empty()) share.slot_lists.push_back(slot_lists.at(each));
  }
  return share;
}

[[noreturn]] void run_rank(const job_request& request, unsigned rank, cluster_launcher starter) {
  const host_share share = take_share(rank, request.ranks());
  std::size_t number = 0;
  for (unsigned end = request.programs[0].ranks; rank >= end;)
    end += request.programs[++number].ranks;
  program what = request.programs[number];
  if (what.inherited && !share.place.interface.empty())
    what.inherited->insert("HERALD_TCP_INTERFACES");
  for (const auto& [name, value] : what.environment) ::setenv(name.c_str(), value.c_str(), 1);
  ::setenv(transport::program_variable, std::to_string(number).c_str(), 1);
  supervise(request, what, rank, share, starter);
}

} // namespace

std::vector<std::string> rank_command(const job_request& request, const plan& where,
                                      cluster_launcher starter) {
  publish_plan(request, where);
  std::vector<std::string> words{std::filesystem::read_symlink("/proc/self/exe"),
                                 std::string(marks.at(static_cast<std::size_t>(starter)))};
  const auto add = [&](const std::string& word) {
    const bool is_at_risk =
        starter == cluster_launcher::prrte || word == ":" || word.starts_with(escape);
    words.push_back(is_at_risk ? escape + word : word);
  };
  std::ranges::for_each(request.rank_options, add);
  for (const program& each : request.programs) {
    if (&each != &request.programs.front()) add(":");
    add(fmt::format("-n={}", each.ranks));
    if (!each.directory.empty()) add("-wdir=" + each.directory);
    if (!each.search_path.empty()) add("-path=" + each.search_path);
    if (each.inherited) add(fmt::format("-envlist={}", fmt::join(*each.inherited, ",")));
    for (const auto& [name, value] : each.environment) add(fmt::format("-env={}={}", name, value));
    add("--");
    std::ranges::for_each(each.arguments, add);
  }
  return words;
}

void supervise_rank_if_asked(std::span<char* const> words) {
  const auto* const mark = words.empty() ? marks.end() : std::ranges::find(marks, words.front());
  if (mark == marks.end()) return;
  const auto starter = static_cast<std::size_t>(mark - marks.begin());
  std::vector<char*> plain;
  for (char* word : words.subspan(1)) plain.push_back(*word == escape ? word + 1 : word);
  run_rank(parse_command_line(plain), transport::number_in(rank_variables.at(starter)),
           static_cast<cluster_launcher>(starter));
}

} // namespace herald::launcher
