#include "actors/protocols/recovery/revocation_actor.hpp"

#include "actors/operations/receipt.hpp"

namespace herald::actors {

revocation_actor::revocation_actor(const protocol_setup& setup, const recovery_ports& ports,
                                   const request_handlers& requests,
                                   communicator_table& communicators)
    : protocol(setup), ports_(ports), requests_(requests), communicators_(communicators) {
  communicators_.on_change([this] { schedule(); });
}

void revocation_actor::handle(const revoke_context& message) {
  revoke(message.context);
  if (message.receipt != nullptr) receipt::complete(*message.receipt);
}

void revocation_actor::on_frame(link& from, const frame::header& header, frame::bytes /*payload*/) {
  const auto what = frame::type_of<type>(header);
  const std::uint64_t context = frame::number_of(header);
  if (what < type::revoked || what > type::cannot_pass) frame::reject();
  if (what != type::cannot_pass) revoke(context);
  const auto found = spreading_.find(context);
  spreading* const news = found != spreading_.end() ? &found->second : nullptr;
  if (what == type::cannot_pass) {
    if (news != nullptr && news->members.after(news->relied_on) == from.peer)
      rely_on_next(context, *news);
    return;
  }
  const bool can_pass = news != nullptr && news->members.is_made && frame::value_of(header) != 0;
  if (what == type::pass_on && !can_pass)
    channel_.send_control(from, frame::make(type::cannot_pass, context, 0),
                          transport::urgency::urgent);
}

void revocation_actor::revoke(std::uint64_t context) {
  const auto tell_handlers = [&] {
    for (const port<context_revoked>& each : ports_.subscribers) send(each, {context});
  };
  // They pass the table by until they have heard of one, and callers may see it at once.
  if (!communicators_.has_revoked_any()) tell_handlers();
  if (!communicators_.revoke(context)) return;
  tell_handlers();
  spread(context);
  if (communicators_.has_gone(context)) retire(context);
}

void revocation_actor::spread(std::uint64_t context) {
  std::optional<communicator_table::circle> members = communicators_.members_on(context);
  if (!members || spreading_.contains(context)) return;
  spreading& news = spreading_.emplace(context, spreading{std::move(*members)}).first->second;
  rely_on_next(context, news);
  for (std::int64_t distance = 2; distance < news.members.size(); distance *= 2) {
    if (distance > news.relied_on) tell(type::revoked, context, news, static_cast<int>(distance));
  }
}

/// After the last, this member relies on itself.
void revocation_actor::rely_on_next(std::uint64_t context, spreading& news) {
  while (++news.relied_on < news.members.size() &&
         !tell(type::pass_on, context, news, news.relied_on)) {
  }
}

/// Returns false if that member is lost.
bool revocation_actor::tell(type what, std::uint64_t context, const spreading& news, int distance) {
  const peer_id member = news.members.after(distance);
  if (channel_.failure_of(member) != nullptr) return false;
  channel_.send_control(channel_.to(member),
                        frame::make(what, context, news.members.is_made ? 1 : 0),
                        transport::urgency::urgent);
  return true;
}

void revocation_actor::on_peer_lost(const peer_lost& news, link* /*with*/) {
  for (auto& [context, each] : spreading_) {
    if (each.members.after(each.relied_on) == news.peer) rely_on_next(context, each);
  }
}

void revocation_actor::resume() {
  for (const auto& [context, has_gone] : communicators_.take_changes()) {
    if (!has_gone) {
      spread(context);
      continue;
    }
    retire(context);
    send(requests_.each[request_handlers::index_for(context)].forget, {context});
    for (const port<forget_context>& each : ports_.forget) send(each, {context});
  }
}

void revocation_actor::retire(std::uint64_t context) {
  if (!spreading_.contains(context)) return;
  retired_.push_back(context);
  if (retired_.size() <= communicator_table::kept_after_going) return;
  spreading_.erase(retired_.front());
  retired_.pop_front();
}

} // namespace herald::actors
