#include "transport/verbs/port_choice.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <stdexcept>

#include <fmt/format.h>

#include "memory/registration/remote_key.hpp"

namespace herald::transport::verbs {
namespace {

bool is_ipv4(const gid& value) {
  constexpr std::array<std::uint8_t, 12> mapped{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
  return std::equal(mapped.begin(), mapped.end(), value.begin());
}

bool is_routable(const gid_entry& entry) {
  const gid& value = entry.value;
  const bool is_link_local = is_ipv4(value) ? value[12] == 169 && value[13] == 254
                                            : value[0] == 0xfe && (value[1] & 0xc0) == 0x80;
  return entry.is_roce_v2 && !is_link_local;
}

std::string text_of(const gid& value) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  return is_ipv4(value) ? ::inet_ntop(AF_INET, &value[12], text.data(), text.size())
                        : ::inet_ntop(AF_INET6, value.data(), text.data(), text.size());
}

/// An entry's index differs from host to host, so the default goes by what it holds.
const gid_entry* find_source(const port& at, const options& settings) {
  const auto first = [&](auto suits) {
    const auto found = std::ranges::find_if(at.gids, suits);
    return found != at.gids.end() ? &*found : nullptr;
  };
  if (at.is_infiniband) return first([](const gid_entry& each) { return each.index == 0; });
  if (settings.gid_index)
    return first([&](const gid_entry& each) { return each.index == settings.gid_index; });
  const gid_entry* ipv4 =
      first([](const gid_entry& each) { return is_routable(each) && is_ipv4(each.value); });
  return ipv4 != nullptr ? ipv4 : first(is_routable);
}

/// Returns why it can have none, or nothing.
std::string give_address(port& at, const options& settings) {
  const gid_entry* source = find_source(at, settings);
  if (source == nullptr && settings.gid_index)
    return fmt::format("it has no GID at HERALD_VERBS_GID_INDEX={}", *settings.gid_index);
  if (source == nullptr) return "it has no routable RoCE v2 GID; give its interface an IP address";
  at.source = *source;
  if (at.is_infiniband) {
    at.kind = fabric::infiniband;
    at.address = fmt::format("LID {}, as this is InfiniBand", at.lid);
    return {};
  }
  at.kind = !source->is_roce_v2      ? fabric::roce_v1
            : is_ipv4(source->value) ? fabric::roce_ipv4
                                     : fabric::roce_ipv6;
  at.address =
      fmt::format("GID {} ({}), {}", source->index, text_of(source->value),
                  settings.gid_index             ? "named by HERALD_VERBS_GID_INDEX"
                  : at.kind == fabric::roce_ipv4 ? "the first that is RoCE v2, IPv4 and routable"
                                                 : "the first that is RoCE v2 and routable");
  return {};
}

bool goes_by(const port& at, const std::string& name) {
  return name == at.device || name == at.name();
}

/// Its place in the settings' list, or the list's size.
std::size_t mention_of(const port& at, const options& settings) {
  const auto names = [&](const std::string& name) { return goes_by(at, name); };
  return static_cast<std::size_t>(std::ranges::find_if(settings.devices, names) -
                                  settings.devices.begin());
}

void check_names(std::span<const port> ports, const options& settings) {
  for (const std::string& name : settings.devices) {
    if (std::ranges::any_of(ports, [&](const port& each) { return goes_by(each, name); })) continue;
    std::vector<std::string> known;
    for (const port& each : ports) known.push_back(each.name());
    throw std::runtime_error(fmt::format("HERALD_VERBS_DEVICES names {}, but this host has only {}",
                                         name, fmt::join(known, ", ")));
  }
}

std::string reason_for_first(const port& first, std::span<port* const> all) {
  if (all.size() == 1) return "it is the only one that can be used";
  const port& next = *all[1];
  if (first.kind != next.kind) return "its kind of fabric is the best here";
  if (first.megabits != next.megabits) return "it is the fastest";
  if (first.near_cpus != next.near_cpus) return "it is the nearest to this process's CPUs";
  return "no other is faster or nearer to this process's CPUs, and it comes first by name";
}

} // namespace

void choose_rails(std::span<port> ports, const options& settings) {
  const bool by_name = !settings.leaves_devices_out;
  if (by_name) check_names(ports, settings);
  std::vector<port*> candidates;
  for (port& each : ports) {
    const bool is_wanted = (mention_of(each, settings) < settings.devices.size()) == by_name;
    each.rail.reset();
    each.reason = !is_wanted           ? "HERALD_VERBS_DEVICES leaves it out"
                  : !each.flaw.empty() ? each.flaw
                                       : give_address(each, settings);
    if (each.reason.empty()) candidates.push_back(&each);
  }
  // Nearness comes last, since it differs between ranks and they must agree on the kind.
  std::ranges::stable_sort(candidates, {}, [&](const port* each) {
    return std::tuple(mention_of(*each, settings), each->kind, ~each->megabits, ~each->near_cpus);
  });

  unsigned taken = 0;
  for (port* each : candidates) {
    const port& first = *candidates.front();
    if (each->kind != first.kind) {
      each->reason = fmt::format("it is on another kind of fabric than {}", first.name());
    } else if (!by_name && each->megabits != first.megabits) {
      each->reason = fmt::format("it is slower than {}, and would hold stripes up", first.name());
    } else if (taken == memory::max_adapters) {
      each->reason = fmt::format("Herald uses at most {} rails", taken);
    } else if (!by_name && taken == settings.rails) {
      each->reason = fmt::format("HERALD_VERBS_RAILS is {}", taken);
    } else {
      each->reason = by_name      ? "HERALD_VERBS_DEVICES names it"
                     : taken == 0 ? reason_for_first(first, candidates)
                                  : fmt::format("it is as fast as {}", first.name());
      each->rail = taken++;
    }
  }
}

} // namespace herald::transport::verbs
