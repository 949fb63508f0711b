#include "actors/protocols/rpc/server_set.hpp"

namespace herald::actors::rpc {

void server_set::add(server& added) {
  kept_.emplace(&added, added.shared_from_this());
  contexts_[added.context].servers.push_back(&added);
}

void server_set::add_handler(server& owner, const handler_slot& handler) {
  handler_entry& entry = contexts_[owner.context].handlers[handler.name];
  entry.offers.push_back({&owner, &handler});
  entry.metrics = &metrics_.of(handler.name);
}

void server_set::remove(server& leaver) {
  leaver.is_removed = true;
  context_entry& here = contexts_[leaver.context];
  std::erase(here.servers, &leaver);
  for (auto& [name, entry] : here.handlers)
    std::erase_if(entry.offers, [&](const offer& each) { return each.taker == &leaver; });
  if (here.servers.empty()) contexts_.erase(leaver.context);
}

void server_set::forget_if_done(server& leaver) {
  if (leaver.is_removed && leaver.is_idle() && !leaver.is_due) kept_.erase(&leaver);
}

std::vector<server*> server_set::on(std::uint64_t context) const {
  const auto found = contexts_.find(context);
  return found != contexts_.end() ? found->second.servers : std::vector<server*>();
}

/// A server that has not started may still be getting its handlers.
server_set::choice server_set::choose(const incoming_call& call) {
  const auto found = contexts_.find(call.context);
  if (found == contexts_.end()) return {};
  const std::vector<server*>& servers = found->second.servers;
  if (std::ranges::none_of(servers, &server::has_started)) return {};
  const auto entry = found->second.handlers.find(call.name);
  if (entry == found->second.handlers.end() || entry->second.offers.empty()) [[unlikely]] {
    if (!std::ranges::all_of(servers, &server::has_started)) return {};
    const bool is_closing = std::ranges::all_of(servers, &server::is_draining);
    return {.metrics = &metrics_.unknown(),
            .refusal = is_closing ? status::unavailable : status::no_such_handler};
  }
  const offer& best = *std::ranges::min_element(entry->second.offers, {}, [](const offer& each) {
    return std::tuple(each.taker->is_draining, !each.taker->has_started, each.taker->load());
  });
  if (best.taker->is_draining)
    return {.metrics = entry->second.metrics, .refusal = status::unavailable};
  return {best.taker, best.handler, entry->second.metrics};
}

void server_set::hold_reply(const incoming_call& call, std::size_t bytes) {
  peer& caller = *call.remote;
  caller.latest_reply_bytes = static_cast<std::size_t>(wire::cost_of(bytes));
  caller.latest_untaken = call.name;
  replies_.take(caller, caller.latest_reply_bytes);
  if (call.home != nullptr) ++call.home->untaken;
}

void server_set::release_reply(const incoming_call& call, std::size_t bytes) {
  for (const std::shared_ptr<peer>& caller :
       replies_.give_back(*call.remote, static_cast<std::size_t>(wire::cost_of(bytes)))) {
    for (lane& each : caller->lanes) {
      each.home.review(each);
      mark_due(each.home);
    }
  }
  if (call.home == nullptr) return;
  --call.home->untaken;
  mark_due(*call.home);
}

server* server_set::take_due() {
  if (due_.empty()) return nullptr;
  server* const next = due_.back();
  due_.pop_back();
  next->is_due = false;
  return next;
}

} // namespace herald::actors::rpc
