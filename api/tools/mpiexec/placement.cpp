#include "api/tools/mpiexec/placement.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/core.h>

#include "api/tools/mpiexec/usage_error.hpp"

namespace herald::launcher {
namespace {

using memory::cpu_set;
using memory::part;

cpu_set union_of(std::span<const cpu_set> all) {
  cpu_set sum;
  for (const cpu_set& each : all) sum.add(each);
  return sum;
}

/// Those that have something within `bounds`, cut down to that.
std::vector<cpu_set> cut_to(std::vector<cpu_set> all, const cpu_set& bounds) {
  for (cpu_set& each : all) each.keep_only(bounds);
  std::erase(all, cpu_set());
  return all;
}

std::vector<cpu_set> picked(const std::vector<cpu_set>& all, const number_list& numbers,
                            part type) {
  std::vector<cpu_set> chosen;
  for (const unsigned number : numbers) {
    if (number >= all.size()) {
      throw usage_error(fmt::format("there is no {} {} among the {} that may be used",
                                    name_of(type), number, all.size()));
    }
    chosen.push_back(all[number]);
  }
  return numbers.empty() ? all : chosen;
}

} // namespace

std::string_view name_of(part type) {
  constexpr std::array names{"hwthread", "core", "l1cache", "l2cache",
                             "l3cache",  "numa", "socket",  "machine"};
  return names.at(static_cast<unsigned>(type));
}

placer::placer(const placement& rules, const memory::topology& machine)
    : rules_(rules),
      machine_(machine),
      elements_(picked(machine.parts(element()), rules.cpu_list, element())) {
  if (rules.elements != 0 && rules.bind && rules.bind->type > part::core) {
    throw usage_error(fmt::format("PE={} binds to cores or hardware threads, and not to a {}",
                                  rules.elements, name_of(rules.bind->type)));
  }
  if (rules.elements != 0 && (rules.is_ordered || rules.takes_cpus_in_turn || !rules.user.empty()))
    throw usage_error("PE= cannot go with a list that has an entry for each rank");
  usable_ = union_of(elements_);
  std::optional<placement::unit> object = rules.map ? rules.map : rules.bind;
  // Several elements come from side by side in the machine, rather than from one core.
  if (rules.elements != 0 && object && object->type <= part::core && rules.ranks_per_object == 0)
    object.reset();
  objects_ = units(object.value_or(placement::unit{part::machine}), usable_);
  if (objects_.empty()) throw usage_error("this host has too few of the objects to map by");
}

part placer::element() const {
  const bool binds_threads =
      rules_.elements != 0 && rules_.bind && rules_.bind->type == part::hwthread;
  return rules_.counts_threads || binds_threads ? part::hwthread : part::core;
}

/// Parts that are left over make no unit, unless there is no other.
placer::cpu_sets placer::units(placement::unit wanted, const cpu_set& within) const {
  const cpu_sets parts = cut_to(machine_.parts(wanted.type), within);
  if (parts.empty()) throw usage_error(fmt::format("this host has no {}", name_of(wanted.type)));
  cpu_sets whole;
  for (std::size_t first = 0; first + wanted.count <= parts.size(); first += wanted.count)
    whole.push_back(union_of(std::span(parts).subspan(first, wanted.count)));
  if (whole.empty() && rules_.elements == 0) whole.push_back(union_of(parts));
  return whole;
}

placer::object_room placer::room_in(const cpu_set& object) const {
  if (rules_.elements != 0) {
    // Only what is left over on the sockets makes units that straddle them.
    const placement::unit wanted{element(), rules_.elements};
    cpu_sets targets;
    for (const cpu_set& socket : cut_to(machine_.parts(part::socket), object))
      std::ranges::copy(units(wanted, socket), std::back_inserter(targets));
    cpu_sets rest = cut_to(elements_, object);
    const cpu_set taken = union_of(targets);
    std::erase_if(rest, [&](const cpu_set& each) { return each.count_in_common(taken) != 0; });
    if (!rest.empty())
      std::ranges::copy(units(wanted, union_of(rest)), std::back_inserter(targets));
    return {targets, targets.size()};
  }
  const std::size_t elements = cut_to(elements_, object).size();
  if (!rules_.bind) return {{object}, elements};
  // A unit that is larger than the object is not cut down to it.
  cpu_sets targets = units(*rules_.bind, usable_);
  std::erase_if(targets, [&](const cpu_set& each) { return each.count_in_common(object) == 0; });
  if (targets.size() != 1) targets = units(*rules_.bind, object);
  return {targets, rules_.bind->type <= part::core ? targets.size() : elements};
}

unsigned placer::slots() const {
  if (rules_.ranks_per_object != 0) return rules_.ranks_per_object * objects();
  if (rules_.elements == 0) return static_cast<unsigned>(elements_.size());
  std::size_t sum = 0;
  for (const cpu_set& object : objects_) sum += room_in(object).ranks;
  return static_cast<unsigned>(sum);
}

placer::cpu_sets placer::place(unsigned ranks, std::span<const std::string> slot_lists) const {
  if (rules_.is_unbound) return cpu_sets(rules_.cpu_list.empty() ? 0 : ranks, usable_);
  cpu_sets bound;
  if (!slot_lists.empty()) {
    for (const std::string& each : slot_lists)
      bound.push_back(each.empty() ? cpu_set() : by_slot_list(each));
  } else if (!rules_.user.empty() || rules_.takes_cpus_in_turn) {
    bound = by_kernel_numbers(ranks);
  } else if (rules_.is_ordered) {
    for (unsigned rank = 0; rank < ranks; ++rank)
      bound.push_back(elements_[rank % elements_.size()]);
  } else if (rules_.map || rules_.bind || rules_.elements != 0) {
    bound = spread(ranks);
  } else if (!rules_.cpu_list.empty()) {
    bound.assign(ranks, usable_);
  } else {
    return memory::share_between(elements_, ranks);
  }
  if (!rules_.may_overload) refuse_overload(bound);
  return bound;
}

placer::cpu_sets placer::spread(unsigned ranks) const {
  std::vector<object_room> rooms;
  std::size_t fitting = 0;
  for (const cpu_set& object : objects_) {
    object_room& room = rooms.emplace_back(room_in(object));
    if (rules_.ranks_per_object != 0 &&
        (rules_.elements == 0 || room.ranks > rules_.ranks_per_object))
      room.ranks = rules_.ranks_per_object;
    fitting += room.ranks;
  }
  if (ranks > fitting && rules_.elements != 0) {
    throw usage_error(fmt::format("{} ranks with PE={} do not fit: there is room for {} on {} {}s",
                                  ranks, rules_.elements, fitting, elements_.size(),
                                  name_of(element())));
  }
  if (ranks > fitting && rules_.ranks_per_object != 0) {
    throw usage_error(fmt::format("{} ranks do not fit a host with {} on each of its {} objects",
                                  ranks, rules_.ranks_per_object, objects()));
  }
  // `ppr` fills each object before the next. Otherwise they take turns, and go on when all are
  // full.
  std::vector<std::size_t> counts(rooms.size());
  for (std::size_t dealt = 0, turn = 0; dealt < ranks; ++turn) {
    const std::size_t next = turn % rooms.size();
    const std::size_t free = rooms[next].ranks * (dealt / fitting + 1) - counts[next];
    const std::size_t taken =
        std::min({free, ranks - dealt, rules_.ranks_per_object != 0 ? free : 1});
    counts[next] += taken;
    dealt += taken;
  }
  const bool fills = rules_.order.value_or(rules_.default_order) == placement::ranking::fill;
  cpu_sets bound;
  std::vector<std::size_t> done(rooms.size());
  for (std::size_t next = 0; bound.size() < ranks;) {
    const cpu_sets& targets = rooms[next].targets;
    if (done[next] < counts[next]) bound.push_back(targets[done[next]++ % targets.size()]);
    if (!fills || done[next] == counts[next]) next = (next + 1) % rooms.size();
  }
  return bound;
}

placer::cpu_sets placer::by_kernel_numbers(unsigned ranks) const {
  std::vector<number_list> entries = rules_.user;
  if (rules_.takes_cpus_in_turn) {
    for (const unsigned cpu : usable_.members()) entries.push_back({cpu});
  }
  cpu_sets bound(ranks);
  // As under Hydra, ranks beyond the user's list are not bound.
  for (unsigned rank = 0; rank < ranks && (rules_.takes_cpus_in_turn || rank < entries.size());
       ++rank) {
    for (const unsigned cpu : entries[rank % entries.size()]) {
      if (!usable_.contains(cpu)) {
        throw usage_error(fmt::format("CPU {} is not among those that may be used, which are {}",
                                      cpu, numbers_text(usable_.members())));
      }
      bound[rank].add(cpu);
    }
  }
  return bound;
}

cpu_set placer::by_slot_list(std::string_view text) const {
  cpu_set sum;
  for (const slot_path& path : parse_slot_list(text)) {
    const std::array levels{path.size() > 1 ? part::socket : element(),
                            path.size() > 2 ? part::core : element(), part::hwthread};
    cpu_sets found{usable_};
    for (std::size_t depth = 0; depth < path.size(); ++depth) {
      const part type = levels.at(depth);
      for (const cpu_set& outer : std::exchange(found, {}))
        std::ranges::copy(picked(cut_to(machine_.parts(type), outer), path[depth], type),
                          std::back_inserter(found));
    }
    sum.add(union_of(found));
  }
  return sum;
}

/// Ranks that are bound alike must not outnumber the elements that they have.
void placer::refuse_overload(const cpu_sets& bound) const {
  for (const cpu_set& each : bound) {
    const auto sharing = static_cast<std::size_t>(std::ranges::count(bound, each));
    if (each.count() == 0 || sharing <= cut_to(elements_, each).size()) continue;
    throw usage_error(fmt::format("{} ranks would overload {}", sharing, describe(each)));
  }
}

std::string placer::describe(const cpu_set& cpus) const {
  const cpu_sets all = machine_.parts(part::core);
  number_list cores;
  for (unsigned core = 0; core < all.size(); ++core) {
    if (all[core].count_in_common(cpus) != 0) cores.push_back(core);
  }
  return fmt::format("core{} {} (CPU{} {})", cores.size() == 1 ? "" : "s", numbers_text(cores),
                     cpus.count() == 1 ? "" : "s", numbers_text(cpus.members()));
}

} // namespace herald::launcher
