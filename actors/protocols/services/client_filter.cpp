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
  if (!std::exchange(newcomer.is_announced, true) && !newcomer.service->only_calls &&
      !newcomer.service->closed)
    host_.receives.announce(newcomer.event(outcome::success), {});
}

void client_filter::on_connected(const client_connected& news) {
  welcome(enter(news.peer, news.service));
}

/// A send must be for a present client of the service that it was started on.
bool client_filter::before_start(operation& work) {
  if (!work.is_send() || !host_.peers.is_client(work.peer)) return false;
  const client* to = find(work.peer);
  if (to == nullptr ||
      to->service->context != sibling_of(work.match.wanted.context, subcontext::messages)) {
    host_.completions.release(work, host_.peers.not_connected());
    return true;
  }
  if (!to->service->is_client() || work.data.size <= to->service->max_message_bytes) return false;
  host_.completions.release(work, outcome::too_large);
  return true;
}

bool client_filter::screen(link& from, frame::header& header, frame::bytes payload) {
  client* sender = find(from.peer);
  if (sender == nullptr || sender->service->closed || sender->service->only_calls) return false;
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

  if (subcontext_of(frame::number_of(header)) != subcontext::messages)
    throw frame::violation("it sent a message on no channel");
  const std::uint64_t bytes = type == wire::type::request_to_send && !from.has(link::mid_message)
                                  ? frame::fields_in<remote_buffer>(payload).size
                                  : frame::size_of(header);
  if (!sender->service->is_client() && bytes > sender->service->max_message_bytes)
    throw frame::violation("it sent a larger message than the service takes");
  const envelope label{sender->service->context, frame::value_of(header), sender->rank};
  const protocol_id id = protocol_of(header);
  header = wire::envelope_header(type, label, frame::size_of(header));
  header[0] |= id;
  return true;
}

void client_filter::on_peer_lost(const peer_lost& news) {
  if (!news.service) return;
  client leaver = enter(news.peer, news.service);
  clients_.erase(news.peer);
  if (const link* with = host_.frames.find(news.peer); with != nullptr && with->debt.held != 0)
    limit_leftovers(news.peer);
  if (news.service->closed || news.service->only_calls) return;
  if (!news.service->is_client()) {
    welcome(leaver);
    // A service that never asks for events must not pile them up.
    if (!news.service->wants_events && host_.receives.retract(leaver.event(outcome::success)))
      return;
  }
  host_.receives.announce(leaver.event(news.failure->kind), news.failure->cause);
}

/// Nobody can make use of a message whose data has not all come.
void client_filter::limit_leftovers(peer_id leaver) {
  const auto is_leftover = [&](const held_message& each) {
    return host_.peers.is_client(each.peer) && clients_.find(each.peer) == nullptr;
  };
  std::size_t bytes = 0;
  drop_if([&](const held_message& each) {
    if (each.peer == leaver && (!each.is_whole || each.is_rendezvous())) return true;
    bytes += is_leftover(each) ? each.block_bytes() : 0;
    return false;
  });
  if (bytes <= max_leftover_bytes_) return;
  drop_if([&](const held_message& each) {
    if (bytes <= max_leftover_bytes_ || !is_leftover(each)) return false;
    bytes -= each.block_bytes();
    return true;
  });
  if (!std::exchange(has_warned_, true)) {
    net_.warn(
        {"clients have left more messages unreceived than half of HERALD_UNEXPECTED_BUDGET, "
         "so the oldest are dropped"});
  }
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
