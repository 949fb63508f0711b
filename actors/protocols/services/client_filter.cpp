#include "actors/protocols/services/client_filter.hpp"

namespace herald::actors {
namespace {

constexpr std::size_t max_frames_unread = 100'000;

} // namespace

client_filter::client* client_filter::find(peer_id peer) {
  if (client* known = clients_.find(peer)) return known;
  std::shared_ptr<transport::service> service = host_.peers.service_of(peer);
  return service ? &enter(peer, std::move(service)) : nullptr;
}

client_filter::client& client_filter::enter(peer_id peer,
                                            std::shared_ptr<transport::service> service) {
  const std::int32_t rank = service->is_client() ? 0 : host_.peers.rank_of(peer);
  return clients_.obtain(peer, client{std::move(service), rank});
}

void client_filter::welcome(client& newcomer) {
  if (!std::exchange(newcomer.is_announced, true) && tells_events() && !newcomer.service->closed)
    host_.receives.announce(newcomer.event(outcome::success), {});
}

void client_filter::on_connected(const client_connected& news) {
  welcome(enter(news.peer, news.service));
}

/// A send must be for a present client of the service that it was started on.
bool client_filter::before_start(operation& work) {
  if (!work.is_send() || !host_.peers.is_client(work.peer)) return false;
  const client* to = find(work.peer);
  if (to != nullptr &&
      to->service->context == sibling_of(work.match.wanted.context, subcontext::messages))
    return false;
  host_.completions.release(work, host_.peers.not_connected());
  return true;
}

bool client_filter::screen(link& from, frame::header& header) {
  client* sender = find(from.peer);
  if (sender == nullptr || sender->service->closed) return false;
  welcome(*sender);
  if (frame::is_message(header) && !from.has(link::mid_message) &&
      from.debt.credit < eager_cost(frame::size_of(header)))
    throw frame::violation("it sent more than its credit");
  const auto type = frame::type_of<wire::type>(header);
  const bool is_free_question = type == wire::type::withdraw ||
                                frame::type_of<frame::type>(header) == frame::type::need_credit ||
                                frame::type_of<frame::type>(header) == frame::type::credit;
  if (is_free_question && from.frames_out > max_frames_unread)
    throw frame::violation("it asks for answers and does not read them");
  if (!wire::has_envelope(type)) return true;

  const subcontext way = subcontext_of(frame::number_of(header));
  if (tells_events() ? way != subcontext::messages
                     : way != subcontext::calls && way != subcontext::call_data)
    throw frame::violation("it sent a message on no channel");
  const envelope label{sibling_of(sender->service->context, way), frame::value_of(header),
                       sender->rank};
  const protocol_id id = protocol_of(header);
  header = wire::envelope_header(type, label, frame::size_of(header));
  header[0] |= id;
  return true;
}

void client_filter::on_peer_lost(const peer_lost& news) {
  if (!news.service) return;
  client leaver = enter(news.peer, news.service);
  clients_.erase(news.peer);
  // Nobody can make use of these any more.
  drop_if([&](const held_message& each) {
    return each.peer == news.peer &&
           (!each.is_whole || subcontext_of(each.label.context) == subcontext::call_data);
  });
  if (news.service->closed || !tells_events()) return;
  if (!news.service->is_client()) {
    welcome(leaver);
    // A service that never asks for events must not pile them up.
    if (!news.service->wants_events && host_.receives.retract(leaver.event(outcome::success)))
      return;
  }
  host_.receives.announce(leaver.event(news.failure->kind), news.failure->cause);
}

void client_filter::handle(const purge_service& message) {
  const auto concerns = [&](const envelope& label) {
    return sibling_of(label.context, subcontext::messages) == message.context;
  };
  drop_if([&](const held_message& each) { return concerns(each.label); });
  for (operation* receive : host_.receives.take_waiting(
           [&](const operation& each) { return concerns(each.match.wanted); }))
    host_.completions.release(*receive, outcome::cancelled);
}

void client_filter::drop_if(const receiver::message_test& chosen) {
  for (held_message* each : host_.receives.intercept_if(chosen))
    host_.receives.dismiss(*each, std::nullopt);
}

} // namespace herald::actors
