#include "api/tools/mpiexec/plan.hpp"

#include <cstdint>

#include <fmt/core.h>

#include "actors/client/checkpoint/folder.hpp"
#include "memory/machine/topology.hpp"

namespace herald::launcher {
namespace {

host_list hosts_for(const job_request& request) {
  if (!request.hosts.empty()) return request.hosts;
  if (host_list nodes = allocated_hosts(); nodes.size() > 1) return nodes;
  return {{this_host(), memory::topology().cores()}};
}

/// Tells all ranks which checkpoint to restart from. Each of them checks its own part of it.
void prepare_restart(job_request& request) {
  const actors::checkpoint::stored_checkpoint wave =
      actors::checkpoint::find_checkpoint(request.restart_from);
  if (request.ranks() == 0) request.programs.front().ranks = wave.label.ranks;
  if (request.ranks() != wave.label.ranks) {
    throw usage_error(fmt::format("the checkpoint is of {} ranks, but {} are asked for",
                                  wave.label.ranks, request.ranks()));
  }
  for (program& each : request.programs)
    each.environment["HERALD_RESTART"] = std::filesystem::absolute(wave.place);
}

/// Hydra deals ranks that are left over in further rounds, and a map has that only for single
/// ranks.
void go_round_hosts(job_request& request, std::size_t hosts) {
  if (request.ranks() <= hosts * request.ranks_per_host) return;
  if (request.ranks_per_host > 1) {
    throw usage_error(fmt::format("{} ranks do not fit {} hosts with {} on each", request.ranks(),
                                  hosts, request.ranks_per_host));
  }
  request.order = map_by::node;
}

} // namespace

plan make_plan(job_request& request) {
  if (!request.restart_from.empty()) prepare_restart(request);
  host_list hosts = hosts_for(request);
  if (request.ranks_per_host != 0) {
    for (host& each : hosts) each.slots = request.ranks_per_host;
  }
  const bool is_local = names_only_this_host(hosts);
  std::uint64_t ranks = 0;
  for (const program& each : request.programs) ranks += each.ranks;
  const bool fills_slots = ranks == 0; // Only a lone program can be without a count.
  if (fills_slots) {
    for (const host& each : hosts) ranks += each.slots;
  }
  if (is_local && ranks > max_local_ranks)
    throw usage_error(fmt::format("one host takes at most {} ranks", max_local_ranks));
  if (ranks > max_job_ranks)
    throw usage_error(fmt::format("a job has at most {} ranks, not {}", max_job_ranks, ranks));
  if (fills_slots) request.programs.front().ranks = static_cast<unsigned>(ranks);
  if (request.ranks_per_host != 0 && hosts.size() > 1) go_round_hosts(request, hosts.size());
  return {rank_map(hosts, static_cast<unsigned>(ranks), request.order), is_local};
}

} // namespace herald::launcher
