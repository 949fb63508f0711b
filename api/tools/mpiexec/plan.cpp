#include "api/tools/mpiexec/plan.hpp"

#include <algorithm>
#include <cstdint>
#include <unordered_map>

#include <fmt/core.h>

#include "api/tools/mpiexec/placement_options.hpp"
#include "api/tools/mpiexec/rank_file.hpp"
#include "transport/bootstrap/host_name.hpp"

namespace herald::launcher {
namespace {

using way = host_mapping::way;

std::uint64_t slots_of(const host_list& hosts) {
  std::uint64_t sum = 0;
  for (const host& each : hosts) sum += each.slots;
  return sum;
}

/// A list of hosts that finds them by name.
class host_index {
public:
  explicit host_index(const host_list& first) {
    for (const host& each : first) add(each);
  }

  const host* find(const std::string& name) const {
    const auto found = places_.find(name);
    return found != places_.end() ? &hosts[static_cast<std::size_t>(found->second)] : nullptr;
  }

  /// Returns its place. One that is there already stays as it is.
  int add(const host& entry) {
    const auto [place, is_new] = places_.try_emplace(entry.name, hosts.size());
    if (is_new) hosts.push_back(entry);
    return place->second;
  }

  host_list hosts;

private:
  std::unordered_map<std::string, int> places_;
};

host_list entries_for(const host_choice& choice) {
  if (!choice.list) return read_host_file(*choice.file);
  host_list entries = parse_host_list(*choice.list);
  if (!choice.file) return entries;
  const host_index listed(merged(read_host_file(*choice.file)));
  entries = merged(entries);
  for (host& each : entries) {
    const host* const found = listed.find(each.name);
    if (found == nullptr)
      throw usage_error(fmt::format("{} is not in the host file {}", each.name, *choice.file));
    const unsigned slots = each.has_count ? each.slots : found->slots;
    each = *found;
    each.slots = std::min(slots, found->max_slots);
  }
  return entries;
}

class planner {
public:
  planner(job_request& request, const memory::topology& machine)
      : request_(request), rules_(request.mapping), machine_(machine) {}

  plan make() {
    const bool has_own_hosts = std::ranges::any_of(
        request_.programs, [](const program& each) { return static_cast<bool>(each.hosts); });
    if (has_own_hosts && (!rules_.rank_file.empty() || rules_.map == way::sequence))
      throw usage_error("a program cannot have hosts of its own where a file places each rank");
    rank_map map = !rules_.rank_file.empty()     ? by_rank_file()
                   : rules_.map == way::sequence ? by_sequence()
                   : has_own_hosts               ? by_program()
                                                 : dealt();
    const bool is_local = names_only_this_host(map.used_hosts());
    if (is_local && map.ranks() > max_local_ranks)
      throw usage_error(fmt::format("one host takes at most {} ranks", max_local_ranks));
    for (const host& each : map.used_hosts()) placement_on(each, request_.cpus);
    return {std::move(map), std::move(slot_lists_), objects_, is_local};
  }

private:
  placer here() const { return {request_.cpus, machine_}; }

  /// Slurm's count for a single node is often 1, so there the cores count.
  host_list job_entries() const {
    if (request_.hosts) return entries_for(request_.hosts);
    const batch_system system = rules_.allocation.value_or(find_batch_system());
    host_list entries = allocated_hosts(system);
    if (entries.size() > (system == batch_system::slurm ? 1 : 0)) return entries;
    return {{transport::this_host(), std::max(here().slots(), 1U)}};
  }

  host_list job_hosts() { return suited(merged(job_entries())); }

  /// Gives the hosts the slots that the options call for.
  host_list suited(host_list hosts) {
    const placement& cpus = request_.cpus;
    const auto is_here = [](const host& each) { return transport::is_this_host(each.name); };
    unsigned each_has = rules_.ranks_per_host;
    if (cpus.ranks_per_object != 0) {
      objects_ = here().objects();
      each_has = here().slots();
    }
    // A login node says nothing about the hosts that compute.
    const bool knows_room = cpus.elements != 0 && std::ranges::any_of(hosts, is_here);
    const unsigned room = knows_room ? std::max(here().slots(), 1U) : unlimited;
    if (rules_.spares_this_host) std::erase_if(hosts, is_here);
    for (host& each : hosts) {
      if (each.slots == 0) continue;
      each.slots = std::min(each_has != 0 ? each_has : std::min(each.slots, room), each.max_slots);
      if (!rules_.may_oversubscribe || (rules_.is_limited && each_has != 0))
        each.max_slots = each.slots;
    }
    if (slots_of(hosts) == 0) throw usage_error("no host has a slot for the job");
    return hosts;
  }

  /// Only a lone program can be without a count.
  unsigned settle_ranks(std::uint64_t by_default) {
    std::uint64_t ranks = 0;
    for (const program& each : request_.programs) ranks += each.ranks;
    if (ranks == 0) ranks = by_default;
    if (ranks > max_job_ranks)
      throw usage_error(fmt::format("a job has at most {} ranks, not {}", max_job_ranks, ranks));
    if (request_.programs.size() == 1)
      request_.programs.front().ranks = static_cast<unsigned>(ranks);
    return static_cast<unsigned>(ranks);
  }

  unsigned turn_for(way how) {
    if (how != way::span) return how == way::node ? 1 : unlimited;
    return request_.cpus.map ? objects_ = here().objects() : unlimited;
  }

  dealing rule() {
    return {turn_for(rules_.map), turn_for(rules_.rank.value_or(rules_.map)), rules_.goes_round};
  }

  /// Hydra goes round the entries as they stand, even where they name a host again.
  rank_map dealt() {
    const host_list entries = job_entries();
    const host_list hosts = suited(merged(entries));
    const unsigned ranks = settle_ranks(slots_of(hosts));
    const bool is_plain = rules_.map == way::slot && !rules_.rank && rules_.may_oversubscribe &&
                          slots_of(hosts) == slots_of(entries);
    if (!rules_.goes_round || !is_plain || rules_.ranks_per_host != 0 ||
        entries.size() == hosts.size())
      return {hosts, ranks, rule()};
    host_index all(hosts);
    std::vector<int> host_of;
    for (std::size_t next = 0; host_of.size() < ranks; next = (next + 1) % entries.size())
      host_of.insert(host_of.end(),
                     std::min<std::size_t>(entries[next].slots, ranks - host_of.size()),
                     all.add(entries[next]));
    return {all.hosts, host_of};
  }

  rank_map by_sequence() {
    host_list entries = job_entries();
    const host_list known = suited(merged(entries));
    std::erase_if(entries, [&](const host& each) { return each.slots == 0 || is_spared(each); });
    return one_for_each(entries, known);
  }

  bool is_spared(const host& place) const {
    return rules_.spares_this_host && transport::is_this_host(place.name);
  }

  rank_map one_for_each(const host_list& entries, const host_list& known) {
    const unsigned ranks = settle_ranks(entries.size());
    if (ranks > entries.size())
      throw usage_error(
          fmt::format("{} ranks are asked for, but {} are placed", ranks, entries.size()));
    host_index all(known);
    std::vector<int> host_of;
    for (const host& each : std::span(entries).first(ranks)) host_of.push_back(all.add(each));
    return {all.hosts, host_of};
  }

  rank_map by_rank_file() {
    const host_list known = request_.hosts ? job_hosts() : merged(job_entries());
    rank_file file = read_rank_file(rules_.rank_file, known);
    const host_index named(request_.hosts ? known : file.hosts);
    for (const host& each : file.hosts) {
      if (named.find(each.name) == nullptr || is_spared(each))
        throw usage_error(fmt::format("{} has {}, which is none of the job's hosts",
                                      rules_.rank_file, each.name));
    }
    rank_map map = one_for_each(file.hosts, known);
    slot_lists_ = std::move(file.slots);
    slot_lists_.resize(map.ranks());
    return map;
  }

  /// A program with no hosts of its own takes the job's free slots, if there are enough.
  rank_map by_program() {
    const host_list shared = job_hosts();
    const auto hosts_of = [&](const program& each) {
      return each.hosts ? suited(merged(entries_for(each.hosts))) : shared;
    };
    settle_ranks(slots_of(hosts_of(request_.programs.front())));
    host_index all({});
    std::unordered_map<std::string, unsigned> taken;
    std::vector<int> host_of;
    for (const program& each : request_.programs) {
      host_list hosts = hosts_of(each);
      if (!each.hosts) {
        for (host& place : hosts) place.slots -= std::min(place.slots, taken[place.name]);
        if (slots_of(hosts) < each.ranks) hosts = shared;
      }
      const rank_map own(hosts, each.ranks, rule());
      for (const int index : own.host_of_each_rank()) {
        const host& place = own.used_hosts()[static_cast<std::size_t>(index)];
        ++taken[place.name];
        host_of.push_back(all.add(place));
      }
    }
    return {all.hosts, host_of};
  }

  job_request& request_;
  const host_mapping& rules_;
  const memory::topology& machine_;
  std::vector<std::string> slot_lists_;
  unsigned objects_ = 0;
};

} // namespace

plan make_plan(job_request& request, const memory::topology& machine) {
  plan made = planner(request, machine).make();
  if (request.input_rank.value_or(0) >= made.map.ranks()) {
    throw usage_error(fmt::format("--stdin names rank {}, but the job has {}", *request.input_rank,
                                  made.map.ranks()));
  }
  return made;
}

} // namespace herald::launcher
