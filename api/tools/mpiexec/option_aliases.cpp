#include "api/tools/mpiexec/option_aliases.hpp"

#include <algorithm>
#include <array>
#include <cctype>

namespace herald::launcher {
namespace {

constexpr std::string_view tunes_open_mpi = "tunes Open MPI; see herald info for Herald's settings";

constexpr std::string_view only_shows = "only prints details; --dry-run shows the map";

constexpr auto option_aliases = std::to_array<option_alias>({
    {"np", "n"},
    {"c", "n"},
    {"ppn", "per-host"},
    {"perhost", "per-host"},
    {"N", "per-host"},
    {"npernode", "per-host"},
    {"pernode", "per-host", "1"},
    {"host", "hosts"},
    {"H", "hosts"},
    {"f", "hostfile"},
    {"machinefile", "hostfile"},
    {"byslot", "map-by", "slot"},
    {"bynode", "map-by", "node"},
    {"rr", "map-by", "node"},
    {"bind-to-core", "bind-to", "core"},
    {"bind-to-none", "bind-to", "none"},
    {"bootstrap", "launcher"},
    {"wd", "wdir"},
    {"l", "tag-output"},
    {"prepend-rank", "tag-output"},
    {"disable-auto-cleanup", "keep-going"},
    {"enable-recovery", "keep-going"},
    {"h", "help"},
    {"V", "version"},
    // These always hold.
    {"oversubscribe"},
    {"allow-run-as-root"},
    {"envall"},
    {"genvall"},
    {.name = "envlist", .values_dropped = 1},
    {.name = "genvlist", .values_dropped = 1},
    {"use-hwthread-cpus"},
    {"q"},
    {"quiet"},
    {.name = "report-bindings", .warning = only_shows},
    {.name = "display-map", .warning = only_shows},
    {.name = "print-all-exitcodes", .warning = only_shows},
    {.name = "v", .warning = only_shows},
    {.name = "verbose", .warning = only_shows},
    {.name = "rank-by", .values_dropped = 1, .warning = "--map-by decides here"},
    {.name = "prefix", .values_dropped = 1, .warning = "finds Open MPI on other hosts"},
    {.name = "mca", .values_dropped = 2, .warning = tunes_open_mpi},
    {.name = "gmca", .values_dropped = 2, .warning = tunes_open_mpi},
    {.name = "prtemca", .values_dropped = 2, .warning = tunes_open_mpi},
    {.name = "pmixmca", .values_dropped = 2, .warning = tunes_open_mpi},
});

struct value_alias {
  std::string_view option;
  std::string_view theirs;
  std::string_view ours;
};

/// A rank's share of the cores is contiguous, so it stays within a socket or a cache where it can.
constexpr auto value_aliases = std::to_array<value_alias>({
    {"bind-to", "hwthread", "core"},
    {"bind-to", "l2cache", "core"},
    {"bind-to", "l3cache", "core"},
    {"bind-to", "numa", "core"},
    {"bind-to", "socket", "core"},
    {"bind-to", "package", "core"},
    {"map-by", "", "slot"},
    {"map-by", "core", "slot"},
    {"map-by", "hwthread", "slot"},
    {"map-by", "l2cache", "slot"},
    {"map-by", "l3cache", "slot"},
    {"map-by", "numa", "slot"},
    {"map-by", "socket", "slot"},
    {"map-by", "package", "slot"},
    {"with-ft", "mpi", "ulfm"},
    {"launcher", "slurm", "srun"},
    {"launcher", "ssh", "hydra"},
});

/// Without its case, and without the modifiers at its end that change nothing here. Ranks may
/// always outnumber cores, and otherwise share out all of them, which covers `pe=N` and `core:N`.
std::string bare(std::string value) {
  for (char& letter : value) letter = static_cast<char>(std::tolower(letter));
  for (std::size_t colon = 0; (colon = value.rfind(':')) != std::string::npos;
       value.resize(colon)) {
    const std::string_view last = std::string_view(value).substr(colon + 1);
    const bool counts_cores = last.starts_with("pe=") || value.starts_with("core:");
    if (!counts_cores && last != "oversubscribe" && last != "overload-allowed") break;
  }
  return value;
}

} // namespace

const option_alias* find_option_alias(std::string_view name) {
  const auto* found = std::ranges::find(option_aliases, name, &option_alias::name);
  return found != option_aliases.end() ? found : nullptr;
}

std::string usual_value(std::string_view option, const std::string& value) {
  std::string word = bare(value);
  for (const value_alias& each : value_aliases) {
    if (each.option == option && each.theirs == word && !value.empty()) word = each.ours;
  }
  return word;
}

std::optional<std::string> ranks_per_host_in(const std::string& map_by) {
  constexpr std::string_view before = "ppr:";
  constexpr std::string_view after = ":node";
  const std::string word = bare(map_by);
  if (!word.starts_with(before) || !word.substr(before.size()).ends_with(after))
    return std::nullopt;
  return word.substr(before.size(), word.size() - before.size() - after.size());
}

} // namespace herald::launcher
