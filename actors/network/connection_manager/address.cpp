#include "actors/network/connection_manager/address.hpp"

#include <fmt/core.h>

namespace herald::actors {
namespace {

std::string label_of(const transport::transport_info& info) {
  return fmt::format("{}:{}/", info.name, info.scope);
}

/// The rest of the entry that starts with `label`.
std::optional<std::string_view> entry_in(std::string_view addresses, std::string_view label) {
  for (std::size_t end = 0; (end = addresses.find(';')) != std::string_view::npos;
       addresses.remove_prefix(end + 1)) {
    if (addresses.starts_with(label)) return addresses.substr(label.size(), end - label.size());
  }
  return std::nullopt;
}

} // namespace

std::string entry_for(const transport::transport_info& info, std::string_view address) {
  return fmt::format("{}{};", label_of(info), address);
}

std::string_view scope_on(std::string_view addresses) {
  const std::string_view entry = entry_in(addresses, "shm:").value_or("");
  return entry.substr(0, entry.find('/'));
}

std::string addresses_for(const network& net, std::string_view gateway_address) {
  std::string addresses;
  for (const transport_ports& each : net.transports) {
    const bool replaced = each.info.takes_clients && !gateway_address.empty();
    addresses += entry_for(each.info, replaced ? gateway_address : each.info.address);
  }
  return addresses;
}

std::string introduction_for(const network& net, peer_id client) {
  std::string addresses;
  for (const transport_ports& each : net.transports) {
    if (each.info.address_for_client)
      addresses += entry_for(each.info, each.info.address_for_client(client));
  }
  return addresses;
}

std::optional<way_there> best_way(const network& net, std::string_view addresses, bool is_self,
                                  std::size_t first) {
  for (std::size_t index = first; index < net.transports.size(); ++index) {
    const transport::transport_info& ours = net.transports[index].info;
    if (ours.self_only != is_self) continue;
    if (const auto address = entry_in(addresses, label_of(ours)))
      return way_there{index, std::string(*address)};
  }
  return std::nullopt;
}

std::string explain_no_way(const network& net, std::string_view addresses) {
  std::string text = "it has no transport in common with this process";
  for (const transport_ports& each : net.transports) {
    if (each.info.self_only) continue;
    const bool elsewhere = entry_in(addresses, each.info.name + ":").has_value();
    text += fmt::format("; {}: {}", each.info.name,
                        elsewhere ? "it is on another host" : "it does not offer that");
  }
  return text;
}

std::optional<std::string> gateway_address_in(const network& net, std::string_view addresses) {
  if (net.gateway == route_found::none) return std::nullopt;
  const transport::transport_info& gateway =
      net.transports[static_cast<std::size_t>(net.gateway)].info;
  return std::optional<std::string>(entry_in(addresses, label_of(gateway)));
}

} // namespace herald::actors
