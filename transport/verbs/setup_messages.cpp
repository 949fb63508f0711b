#include "transport/verbs/setup_messages.hpp"

#include <algorithm>
#include <bit>

namespace herald::transport::verbs {
namespace {

/// The part of an InfiniBand GID that names its subnet.
constexpr int subnet_bits = 64;

int common_bits(const gid& one, const gid& other) {
  const auto [here, there] = std::ranges::mismatch(one, other);
  if (here == one.end()) return 8 * sizeof(gid);
  return 8 * static_cast<int>(here - one.begin()) +
         std::countl_zero(static_cast<std::uint8_t>(*here ^ *there));
}

} // namespace

port_address address_of(const port& at) {
  port_address made{};
  made.global = at.source.value;
  made.message_bytes = at.limits.message_bytes;
  made.mtu_bytes = static_cast<std::uint16_t>(at.limits.mtu_bytes);
  made.lid = at.lid;
  made.reads_served = static_cast<std::uint8_t>(std::min(at.limits.reads_served, 16U));
  made.ordinal = at.ordinal;
  made.is_infiniband = at.is_infiniband ? 1 : 0;
  made.needs_routing_header = at.needs_routing_header ? 1 : 0;
  return made;
}

/// Rails are often separate networks. On RoCE their addresses show which belong together. Separate
/// InfiniBand fabrics may have the same prefix, but hosts tend to be cabled alike.
std::vector<rail_pair> pair_rails(std::span<const port_address> ours,
                                  std::span<const port_address> theirs, bool leads) {
  struct candidate {
    std::tuple<bool, int, bool, unsigned, unsigned> rank;
    rail_pair way;
  };
  std::vector<candidate> all;
  for (unsigned here = 0; here < ours.size(); ++here) {
    for (unsigned there = 0; there < theirs.size(); ++there) {
      const port_address& one = ours[here];
      const port_address& other = theirs[there];
      const int alike = common_bits(one.global, other.global);
      const bool by_lid = one.is_infiniband != 0;
      if (by_lid && alike < subnet_bits) continue;
      all.push_back({{one.is_up == 0 || other.is_up == 0, by_lid ? 0 : -alike,
                      one.ordinal != other.ordinal, leads ? here : there, leads ? there : here},
                     {here, there}});
    }
  }
  std::ranges::sort(all, {}, &candidate::rank);
  std::vector<rail_pair> laid;
  for (const candidate& each : all) {
    const auto clashes = [&](rail_pair old) {
      return old.ours == each.way.ours || old.theirs == each.way.theirs;
    };
    if (std::ranges::none_of(laid, clashes)) laid.push_back(each.way);
  }
  return laid;
}

} // namespace herald::transport::verbs
