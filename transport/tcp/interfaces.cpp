#include "transport/tcp/interfaces.hpp"

#include <ifaddrs.h>
#include <net/if.h>
#include <strings.h>

#include <algorithm>
#include <memory>
#include <ranges>
#include <stdexcept>

#include "memory/os/descriptor.hpp"
#include "transport/parse_number.hpp"

namespace herald::transport::tcp {
namespace {

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

bool is_keyword(std::string_view text, std::string_view keyword) {
  return text.size() == keyword.size() &&
         ::strncasecmp(text.data(), keyword.data(), text.size()) == 0;
}

/// A link-local address means nothing without the name of the other host's interface.
bool is_usable(const ifaddrs& entry) {
  if (entry.ifa_addr == nullptr || (entry.ifa_flags & IFF_UP) == 0) return false;
  if (entry.ifa_addr->sa_family != AF_INET6) return entry.ifa_addr->sa_family == AF_INET;
  return !IN6_IS_ADDR_LINKLOCAL(&reinterpret_cast<const sockaddr_in6*>(entry.ifa_addr)->sin6_addr);
}

} // namespace

interface_choice::interface_choice(std::string_view list) {
  list = trimmed(list);
  if (is_keyword(list, "all")) return;
  excludes_ = list.starts_with('^');
  for (const auto part : list.substr(excludes_ ? 1 : 0) | std::views::split(',')) {
    const std::string_view word = trimmed({part.begin(), part.end()});
    const std::size_t slash = word.find('/');
    if (word.empty()) throw std::invalid_argument("an entry is empty");
    entry& added = entries_.emplace_back(entry{std::string(word), {}});
    if (slash == std::string_view::npos) continue;
    const ip_address base = ip_address::look_up(std::string(word.substr(0, slash)), true).front();
    const std::optional<unsigned> bits = parse_number<unsigned>(word.substr(slash + 1));
    if (!bits || *bits > (base.is_v6() ? 128 : 32))
      throw std::invalid_argument("a prefix is not valid");
    added.network = {base, *bits};
  }
}

std::size_t interface_choice::place_of(std::string_view name, const ip_address& where) const {
  const auto found = std::ranges::find_if(entries_, [&](const entry& each) {
    return each.network ? where.shares_prefix(each.network->base, each.network->bits)
                        : each.name == name;
  });
  return static_cast<std::size_t>(found - entries_.begin());
}

std::vector<ip_address> interface_choice::addresses(bool this_host_only) const {
  ifaddrs* first = nullptr;
  memory::checked(::getifaddrs(&first), "listing the network interfaces");
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, ::freeifaddrs);
  std::vector<std::pair<std::size_t, ip_address>> chosen;
  std::vector<ip_address> loopback;
  for (const ifaddrs* each = first; each != nullptr; each = each->ifa_next) {
    if (!is_usable(*each)) continue;
    const ip_address where(*each->ifa_addr);
    const std::size_t place = place_of(each->ifa_name, where);
    const bool allowed = (place < entries_.size()) != excludes_;
    const bool is_loopback = (each->ifa_flags & IFF_LOOPBACK) != 0;
    if (is_loopback && loopback.empty() && (excludes_ || this_host_only)) loopback.push_back(where);
    if (allowed && (is_loopback ? !excludes_ : !this_host_only))
      chosen.emplace_back(2 * place + (where.is_v6() ? 1 : 0), where);
  }
  if (chosen.empty()) return loopback;
  std::ranges::stable_sort(chosen, {}, &decltype(chosen)::value_type::first);
  std::vector<ip_address> ordered;
  ordered.reserve(chosen.size());
  for (const auto& [place, where] : chosen) ordered.push_back(where);
  return ordered;
}

port_range::port_range(std::string_view text) {
  if (is_keyword(trimmed(text), "any")) return;
  const std::size_t dash = text.find('-');
  first = parse_number<std::uint16_t>(trimmed(text.substr(0, dash))).value_or(0);
  last = dash == std::string_view::npos
             ? first
             : parse_number<std::uint16_t>(trimmed(text.substr(dash + 1))).value_or(0);
  if (first == 0 || last < first) throw std::invalid_argument("no range of ports");
}

} // namespace herald::transport::tcp
