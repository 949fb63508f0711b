#include "api/tools/mpiexec/rank_surroundings.hpp"

#include <netdb.h>

#include <algorithm>
#include <cstdlib>

#include <fmt/core.h>

namespace herald::launcher {
namespace {

/// The subnets that hold only a name's addresses.
std::string subnets_of(const std::string& name) {
  addrinfo wanted{};
  wanted.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (const int error = ::getaddrinfo(name.c_str(), nullptr, &wanted, &found); error != 0)
    throw std::runtime_error(
        fmt::format("cannot resolve ifhn={}: {}", name, ::gai_strerror(error)));
  std::string list;
  for (const addrinfo* each = found; each != nullptr; each = each->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    ::getnameinfo(each->ai_addr, each->ai_addrlen, text.data(), text.size(), nullptr, 0,
                  NI_NUMERICHOST);
    list += fmt::format("{}{}/{}", list.empty() ? "" : ",", text.data(),
                        each->ai_family == AF_INET ? 32 : 128);
  }
  ::freeaddrinfo(found);
  return list;
}

} // namespace

bool binds_ranks(const job_request& request, bool has_own_bindings, cluster_launcher starter) {
  return starter != cluster_launcher::srun || has_own_bindings || !request.cpus.is_default();
}

void settle_rank(const job_request& request, unsigned rank, const host_share& share,
                 cluster_launcher starter) {
  if (!share.place.interface.empty())
    ::setenv("HERALD_TCP_INTERFACES", subnets_of(share.place.interface).c_str(), 1);
  std::string report;
  if (binds_ranks(request, !share.slot_lists.empty() || !share.place.binding.empty(), starter)) {
    const memory::topology machine;
    const host_bindings bindings(request.cpus, share, machine);
    const auto index =
        static_cast<std::size_t>(std::ranges::find(share.ranks, rank) - share.ranks.begin());
    if (const std::optional<memory::cpu_set> cpus = bindings.of(index)) cpus->bind_this_thread();
    report = bindings.line_for(index);
  } else {
    report = fmt::format("rank {} on {}: CPUs {}, as Slurm has bound it\n", rank, share.place.name,
                         numbers_text(memory::cpu_set::of(0).members()));
  }
  if (request.reports_bindings) fmt::print(stderr, "mpiexec: {}", report);
}

} // namespace herald::launcher
