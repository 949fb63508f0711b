#include "api/tools/mpiexec/host_bindings.hpp"

#include <fmt/core.h>

#include "api/tools/mpiexec/placement_options.hpp"

namespace herald::launcher {

host_share first_share(const plan& where) {
  host_share share{.place = where.map.used_hosts().front(),
                   .ranks = {},
                   .slot_lists = {},
                   .objects = where.objects};
  const std::vector<int> host_of = where.map.host_of_each_rank();
  for (unsigned rank = 0; rank < host_of.size(); ++rank) {
    if (host_of[rank] != 0 && !where.is_local) continue;
    share.ranks.push_back(rank);
    if (!where.slot_lists.empty()) share.slot_lists.push_back(where.slot_lists[rank]);
  }
  return share;
}

host_bindings::host_bindings(const placement& job, const host_share& share,
                             const memory::topology& machine)
    : share_(share), rules_(placement_on(share.place, job)), placer_(rules_, machine) {
  if (share.objects != 0 && share.objects != placer_.objects()) {
    throw usage_error(fmt::format(
        "{} has {} objects to map by, but the ranks were counted for the {} where mpiexec "
        "runs; give a count for each host with --per-host",
        share.place.name, placer_.objects(), share.objects));
  }
  cpus_ = placer_.place(static_cast<unsigned>(share.ranks.size()), share.slot_lists);
}

std::optional<memory::cpu_set> host_bindings::of(std::size_t index) const {
  return cpus_.empty() || cpus_[index].count() == 0 ? std::nullopt : std::optional(cpus_[index]);
}

std::string host_bindings::line_for(std::size_t index) const {
  const std::optional<memory::cpu_set> cpus = of(index);
  return fmt::format("rank {} on {}: {}\n", share_.ranks[index], share_.place.name,
                     cpus ? placer_.describe(*cpus) : "not bound");
}

std::string host_bindings::all_lines() const {
  std::string lines;
  for (std::size_t index = 0; index < share_.ranks.size(); ++index) lines += line_for(index);
  return lines;
}

} // namespace herald::launcher
