#include "actors/connection_manager/card.hpp"

#include <fmt/core.h>

namespace herald::actors {
namespace {

std::string label_of(const transport::offer& offer) {
  return fmt::format("{}:{}/", offer.name, offer.scope);
}

/// The rest of the entry that starts with `label`.
std::optional<std::string_view> entry_in(std::string_view card, std::string_view label) {
  for (std::size_t end = 0; (end = card.find(';')) != std::string_view::npos;
       card.remove_prefix(end + 1)) {
    if (card.starts_with(label)) return card.substr(label.size(), end - label.size());
  }
  return std::nullopt;
}

} // namespace

std::string entry_for(const transport::offer& offer, std::string_view address) {
  return fmt::format("{}{};", label_of(offer), address);
}

std::string_view scope_on(std::string_view card) {
  const std::string_view entry = entry_in(card, "shm:").value_or("");
  return entry.substr(0, entry.find('/'));
}

std::string card_for(const directory& actors, std::string_view gateway_address) {
  std::string card;
  for (const directory::transport_entry& each : actors.transports) {
    const bool replaced = each.offer.takes_guests && !gateway_address.empty();
    card += entry_for(each.offer, replaced ? gateway_address : each.offer.address);
  }
  return card;
}

std::string introduction_for(const directory& actors, peer_id guest) {
  std::string card;
  for (const directory::transport_entry& each : actors.transports) {
    if (each.offer.suits_guests)
      card += fmt::format("{}{}#{}.{};", label_of(each.offer), each.offer.address, guest.index,
                          guest.generation);
  }
  return card;
}

std::optional<way_there> best_way(const directory& actors, std::string_view card, bool is_self,
                                  std::size_t first) {
  for (std::size_t index = first; index < actors.transports.size(); ++index) {
    const transport::offer& ours = actors.transports[index].offer;
    if (ours.self_only != is_self) continue;
    if (const auto address = entry_in(card, label_of(ours)))
      return way_there{index, std::string(*address)};
  }
  return std::nullopt;
}

std::string explain_no_way(const directory& actors, std::string_view card) {
  std::string text = "it has no transport in common with this process";
  for (const directory::transport_entry& each : actors.transports) {
    if (each.offer.self_only) continue;
    const bool elsewhere = entry_in(card, each.offer.name + ":").has_value();
    text += fmt::format("; {}: {}", each.offer.name,
                        elsewhere ? "it is on another host" : "it does not offer that");
  }
  return text;
}

std::optional<std::string> gateway_address_in(const directory& actors, std::string_view card) {
  if (actors.gateway == route_found::none) return std::nullopt;
  const transport::offer& gateway =
      actors.transports[static_cast<std::size_t>(actors.gateway)].offer;
  return std::optional<std::string>(entry_in(card, label_of(gateway)));
}

} // namespace herald::actors
