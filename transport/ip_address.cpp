#include "transport/ip_address.hpp"

#include <netdb.h>

#include <array>
#include <cstring>
#include <memory>
#include <optional>
#include <stdexcept>

#include <fmt/format.h>

#include "memory/os/descriptor.hpp"
#include "transport/parse_number.hpp"

namespace herald::transport {

ip_address::ip_address(const sockaddr& raw) {
  std::memcpy(&raw_, &raw, raw.sa_family == AF_INET6 ? sizeof raw_.v6 : sizeof raw_.v4);
}

std::vector<ip_address> ip_address::look_up(const std::string& host, bool numeric) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  hints.ai_flags = numeric ? AI_NUMERICHOST : 0;
  addrinfo* first = nullptr;
  if (const int error = ::getaddrinfo(host.c_str(), nullptr, &hints, &first))
    throw std::invalid_argument(
        fmt::format("{:?} has no address: {}", host, ::gai_strerror(error)));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, ::freeaddrinfo);
  std::vector<ip_address> found;
  for (const addrinfo* each = first; each != nullptr; each = each->ai_next)
    found.emplace_back(*each->ai_addr);
  return found;
}

std::vector<ip_address> ip_address::resolve(std::string_view text, bool numeric) {
  const std::size_t colon = text.rfind(':');
  std::string_view host = text.substr(0, colon);
  const auto port = colon == std::string_view::npos
                        ? std::nullopt
                        : parse_number<std::uint16_t>(text.substr(colon + 1));
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  if (!port || host.empty() || host.find('\0') != std::string_view::npos ||
      (!bracketed && host.find(':') != std::string_view::npos)) {
    throw std::invalid_argument(
        fmt::format("{:?} is no address; write it as host:7000 or [::1]:7000", text));
  }
  std::vector<ip_address> found = look_up(std::string(host), numeric || bracketed);
  for (ip_address& each : found) each = each.with_port(*port);
  return found;
}

ip_address ip_address::of(int socket) {
  sockaddr_storage raw{};
  socklen_t length = sizeof raw;
  memory::checked(::getsockname(socket, reinterpret_cast<sockaddr*>(&raw), &length),
                  "reading a socket's address");
  return ip_address(reinterpret_cast<const sockaddr&>(raw));
}

std::optional<ip_address> ip_address::of_peer(int socket) {
  sockaddr_storage raw{};
  socklen_t length = sizeof raw;
  if (::getpeername(socket, reinterpret_cast<sockaddr*>(&raw), &length) != 0) return std::nullopt;
  return ip_address(reinterpret_cast<const sockaddr&>(raw));
}

bool ip_address::is_loopback() const {
  if (!is_v6()) return ntohl(raw_.v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  const in6_addr& host = raw_.v6.sin6_addr;
  return IN6_IS_ADDR_LOOPBACK(&host) ||
         (IN6_IS_ADDR_V4MAPPED(&host) && host.s6_addr[12] == IN_LOOPBACKNET);
}

ip_address ip_address::with_port(std::uint16_t port) const {
  ip_address changed = *this;
  (is_v6() ? changed.raw_.v6.sin6_port : changed.raw_.v4.sin_port) = htons(port);
  return changed;
}

bool ip_address::shares_prefix(const ip_address& other, unsigned bits) const {
  if (is_v6() != other.is_v6()) return false;
  const auto bit = [](const ip_address& of, unsigned index) {
    const auto* bytes = of.is_v6() ? of.raw_.v6.sin6_addr.s6_addr
                                   : reinterpret_cast<const std::uint8_t*>(&of.raw_.v4.sin_addr);
    return bytes[index / 8] >> (7 - index % 8) & 1;
  };
  for (unsigned index = 0; index < bits; ++index) {
    if (bit(*this, index) != bit(other, index)) return false;
  }
  return true;
}

std::string ip_address::text() const {
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  ::getnameinfo(raw(), length(), host.data(), host.size(), port.data(), port.size(),
                NI_NUMERICHOST | NI_NUMERICSERV);
  return fmt::format(fmt::runtime(is_v6() ? "[{}]:{}" : "{}:{}"), host.data(), port.data());
}

} // namespace herald::transport
