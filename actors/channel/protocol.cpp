#include "actors/channel/protocol.hpp"

namespace herald::actors {

protocol::protocol(const protocol_setup& setup)
    : actor(setup.shared, setup.name),
      id_(setup.id),
      net_(setup.net),
      peers_(setup.peers),
      channel_(*this, setup.shared, setup.net, setup.peers, completions_, id_, setup.frames),
      credit_(setup.shared, bit(), channel_, setup.frames.funds),
      bulk_(channel_, completions_, setup.bulk),
      serves_clients_(setup.frames.serves_clients),
      violations_(add_counter(
          {"protocol_violations", "Times that a peer broke the protocol, and lost its link."})) {}

void protocol::handle(const frame_arrived& message) {
  try {
    dispatch(message);
  } catch (const frame::violation& offence) {
    expel(message.from, offence.what());
  }
  note_unfinished();
}

void protocol::handle(const burst_arrived& message) {
  count_lent(message.frames.size());
  for (const transport::frame_view& each : message.frames)
    handle(frame_arrived{message.from, each.header, {each.payload, each.bytes}});
}

void protocol::dispatch(const frame_arrived& message) {
  if (peers_.is_client(message.from) && !serves_clients_)
    throw frame::violation("it posed as a rank");
  link& from = channel_.to(message.from);
  frame::header header = *message.header;
  if (from.has(link::ignored) ||
      (from.has(link::is_client) && !screen(from, header, message.payload)))
    return;
  if (protocol_of(header) != id_) frame::reject();

  const auto type = frame::type_of<frame::type>(header);
  if (type == frame::type::data) {
    on_data(from, message.payload.size());
    return bulk_.on_frame(from, header, message.payload);
  }
  if (from.has(link::mid_message)) return continue_message(from, header, message.payload);
  if (frame::is_message(header)) {
    frame::check_fits(message.payload, frame::size_of(header));
    traffic_counters::count_received(from.traffic, traffic_counters::style::eager,
                                     frame::size_of(header));
    return on_frame(from, header, message.payload);
  }
  traffic_counters::count_control_received(from.traffic);
  if (type < frame::type::need_credit) {
    on_frame(from, header, message.payload);
  } else if (type <= frame::type::credit) {
    if (credit_.on_frame(from, header)) on_credit(from);
  } else {
    bulk_.on_frame(from, header, message.payload);
  }
}

void protocol::continue_message(link& from, const frame::header& header, frame::bytes part) {
  if (!frame::is_message(header)) throw frame::violation("it broke off a message");
  from.rest.append(part);
  if (!from.rest.is_complete()) return;
  from.detours ^= link::mid_message;
  on_message_complete(from);
}

void protocol::expel(peer_id peer, const char* offence) {
  violations_.add();
  channel_.hang_up_on({outcome::peer_failed, peer, offence});
}

void protocol::handle(const find_destination& message) {
  const link* from = channel_.find(message.from);
  if (from == nullptr || from->has(link::ignored)) return;
  if (frame::type_of<frame::type>(*message.header) == frame::type::data) {
    *message.found = bulk_.room_for(message.from);
  } else if (from->has(link::mid_message) && from->rest_in_place) {
    *message.found = from->rest.room();
  }
}

void protocol::handle(const frame_returned& message) {
  if (message.frame->way == lane::copy) {
    bulk_.on_copied(*message.frame);
    note_unfinished();
  } else {
    channel_.recycle(*message.frame);
  }
  channel_.release_departed();
}

void protocol::receive(const route_found& message) {
  channel_.set_route(message);
  channel_.release_departed();
}

void protocol::receive(const peer_lost& message) {
  link* const with = channel_.lose(message);
  bulk_.on_peer_lost(message.peer, *message.failure);
  credit_.on_peer_lost(with, peers_.is_rank(message.peer));
  on_peer_lost(message, with);
  note_unfinished();
  if (!peers_.is_rank(message.peer)) channel_.note_departure(message.peer);
  channel_.release_departed();
}

} // namespace herald::actors
