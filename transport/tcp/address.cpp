#include "transport/tcp/address.hpp"

#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <memory>
#include <optional>
#include <ranges>
#include <stdexcept>

#include <fmt/format.h>

#include "memory/descriptor.hpp"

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

template <class Number>
std::optional<Number> number_in(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

std::vector<address> look_up(const std::string& host, bool numeric) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  hints.ai_flags = numeric ? AI_NUMERICHOST : 0;
  addrinfo* first = nullptr;
  if (const int error = ::getaddrinfo(host.c_str(), nullptr, &hints, &first))
    throw std::invalid_argument(
        fmt::format("{:?} has no address: {}", host, ::gai_strerror(error)));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, ::freeaddrinfo);
  std::vector<address> found;
  for (const addrinfo* each = first; each != nullptr; each = each->ai_next)
    found.emplace_back(*each->ai_addr);
  return found;
}

/// A link-local address means nothing without the name of the other host's interface.
bool is_usable(const ifaddrs& entry) {
  if (entry.ifa_addr == nullptr || (entry.ifa_flags & IFF_UP) == 0) return false;
  if (entry.ifa_addr->sa_family != AF_INET6) return entry.ifa_addr->sa_family == AF_INET;
  return !IN6_IS_ADDR_LINKLOCAL(&reinterpret_cast<const sockaddr_in6*>(entry.ifa_addr)->sin6_addr);
}

} // namespace

address::address(const sockaddr& raw) {
  std::memcpy(&raw_, &raw, raw.sa_family == AF_INET6 ? sizeof raw_.v6 : sizeof raw_.v4);
}

std::vector<address> address::resolve(std::string_view text, bool numeric) {
  const std::size_t colon = text.rfind(':');
  std::string_view host = text.substr(0, colon);
  const auto port = colon == std::string_view::npos
                        ? std::nullopt
                        : number_in<std::uint16_t>(text.substr(colon + 1));
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  if (!port || host.empty() || host.find('\0') != std::string_view::npos ||
      (!bracketed && host.find(':') != std::string_view::npos)) {
    throw std::invalid_argument(
        fmt::format("{:?} is no address; write it as host:7000 or [::1]:7000", text));
  }
  std::vector<address> found = look_up(std::string(host), numeric || bracketed);
  for (address& each : found) each = each.with_port(*port);
  return found;
}

address address::of(int socket) {
  sockaddr_storage raw{};
  socklen_t length = sizeof raw;
  memory::checked(::getsockname(socket, reinterpret_cast<sockaddr*>(&raw), &length),
                  "reading a socket's address");
  return address(reinterpret_cast<const sockaddr&>(raw));
}

address address::with_port(std::uint16_t port) const {
  address changed = *this;
  (is_v6() ? changed.raw_.v6.sin6_port : changed.raw_.v4.sin_port) = htons(port);
  return changed;
}

bool address::shares_prefix(const address& other, unsigned bits) const {
  if (is_v6() != other.is_v6()) return false;
  const auto bit = [](const address& of, unsigned index) {
    const auto* bytes = of.is_v6() ? of.raw_.v6.sin6_addr.s6_addr
                                   : reinterpret_cast<const std::uint8_t*>(&of.raw_.v4.sin_addr);
    return bytes[index / 8] >> (7 - index % 8) & 1;
  };
  for (unsigned index = 0; index < bits; ++index) {
    if (bit(*this, index) != bit(other, index)) return false;
  }
  return true;
}

std::string address::text() const {
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  ::getnameinfo(raw(), length(), host.data(), host.size(), port.data(), port.size(),
                NI_NUMERICHOST | NI_NUMERICSERV);
  return fmt::format(fmt::runtime(is_v6() ? "[{}]:{}" : "{}:{}"), host.data(), port.data());
}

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
    const address base = look_up(std::string(word.substr(0, slash)), true).front();
    const std::optional<unsigned> bits = number_in<unsigned>(word.substr(slash + 1));
    if (!bits || *bits > (base.is_v6() ? 128 : 32))
      throw std::invalid_argument("a prefix is not valid");
    added.network = {base, *bits};
  }
}

std::size_t interface_choice::place_of(std::string_view name, const address& where) const {
  const auto found = std::ranges::find_if(entries_, [&](const entry& each) {
    return each.network ? where.shares_prefix(each.network->base, each.network->bits)
                        : each.name == name;
  });
  return static_cast<std::size_t>(found - entries_.begin());
}

std::vector<address> interface_choice::addresses(bool this_host_only) const {
  ifaddrs* first = nullptr;
  memory::checked(::getifaddrs(&first), "listing the network interfaces");
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, ::freeifaddrs);
  std::vector<std::pair<std::size_t, address>> chosen;
  std::vector<address> loopback;
  for (const ifaddrs* each = first; each != nullptr; each = each->ifa_next) {
    if (!is_usable(*each)) continue;
    const address where(*each->ifa_addr);
    const std::size_t place = place_of(each->ifa_name, where);
    const bool allowed = (place < entries_.size()) != excludes_;
    const bool is_loopback = (each->ifa_flags & IFF_LOOPBACK) != 0;
    if (is_loopback && loopback.empty() && (excludes_ || this_host_only)) loopback.push_back(where);
    if (allowed && (is_loopback ? !excludes_ : !this_host_only))
      chosen.emplace_back(2 * place + (where.is_v6() ? 1 : 0), where);
  }
  if (chosen.empty()) return loopback;
  std::ranges::stable_sort(chosen, {}, &decltype(chosen)::value_type::first);
  std::vector<address> ordered;
  ordered.reserve(chosen.size());
  for (const auto& [place, where] : chosen) ordered.push_back(where);
  return ordered;
}

port_range::port_range(std::string_view text) {
  if (is_keyword(trimmed(text), "any")) return;
  const std::size_t dash = text.find('-');
  first = number_in<std::uint16_t>(trimmed(text.substr(0, dash))).value_or(0);
  last = dash == std::string_view::npos
             ? first
             : number_in<std::uint16_t>(trimmed(text.substr(dash + 1))).value_or(0);
  if (first == 0 || last < first) throw std::invalid_argument("no range of ports");
}

} // namespace herald::transport::tcp
