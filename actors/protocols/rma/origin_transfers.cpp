// How the RMA origin sends its requests, and takes their answers.

#include "actors/protocols/rma/origin.hpp"

namespace herald::actors {

/// Has `start` hand a transfer to the channel, and counts it as pending unless it ends at once.
template <class Start>
void rma_origin::run(origin_request& request, operation& transfer, const memory::buffer& data,
                     Start start) {
  transfer.peer = request.peer;
  transfer.data = data;
  transfer.reply_to = &transfer_done_;
  transfer.reply_context = &request;
  if (notifier::ends_within(transfer, start)) return note_result(request, transfer);
  ++request.pending;
  ++steps_due_;
}

void rma_origin::launch_copy(origin_request& request) {
  const access& wish = request.owner->what;
  memory::remote_address place = request.to->part.registered;
  memory::buffer own = request.what == verb::put ? wish.source : wish.result;
  if (request.is_probe) {
    request.fetched.resize(1);
    own = {request.fetched.data(), request.fetched.size()};
  } else {
    place.address += static_cast<std::uint64_t>(wish.where.offset);
  }
  run(request, request.data, own, [&] {
    bulk_.access(channel_.to(request.peer), request.data,
                 request.what == verb::put ? copy_kind::put : copy_kind::get, place);
  });
}

void rma_origin::launch_notice(origin_request& request) {
  operation& notice = request.data;
  notice.kind = action::send_urgent;
  notice.data = {};
  notice.reply_to = &transfer_done_;
  notice.reply_context = &request;
  request.owner->home.comm.aim(notice, request.rank, *request.owner->what.notice);
  ++request.pending;
  ++steps_due_;
  send(notices_.route(notice), {&notice}); // Its answer is mail, since this turn is taken.
}

/// Composes the request, and takes its credit. If there is too little, `on_credit` follows.
bool rma_origin::try_paying(origin_request& request, link& with, bool asks) {
  if (with.failure != nullptr) return true;
  if (!request.is_plain_put()) request.compose(asks);
  const std::size_t bytes =
      request.is_plain_put() ? request.owner->what.source.size : request.message.size();
  if (bytes > rma_wire::max_eager_bytes || flow_control::try_pay(with, rma_wire::cost_of(bytes)))
    return true;
  credit_.ask(with, rma_wire::cost_of(bytes));
  std::vector<target_state*>& stalled = out_of_credit_[with.peer];
  if (std::ranges::find(stalled, request.to) != stalled.end()) return false;
  traffic_counters::count_stall(with.traffic);
  stalled.push_back(request.to);
  return false;
}

void rma_origin::on_credit(link& from) {
  const auto stalled = out_of_credit_.extract(from.peer);
  if (stalled.empty()) return;
  for (target_state* each : stalled.mapped()) advance(*each);
}

void rma_origin::transmit(origin_request& request, link& with, bool asks) {
  using transport::urgency;
  if (with.failure != nullptr)
    return note_fault(request, {with.failure->kind, request.rank, with.failure});
  requests_.add();
  const access& wish = request.owner->what;
  origin_region& region = request.owner->home;
  if (!asks) memory::add_unlocked(region.sent_unanswered, 1);
  if (request.is_plain_put()) {
    const frame::header header =
        rma_wire::put_header(region.comm.context, wish.where.offset, wish.source.size);
    return run(request, request.data, wish.source,
               [&] { channel_.send(with, header, wish.source, urgency::relaxed, &request.data); });
  }

  const std::uint64_t number = request.number = next_number_++;
  const memory::buffer message{request.message.data(), request.message.size()};
  if (request.has_bulk_data()) {
    request.data.number = number;
    run(request, request.data, wish.source, [&] {
      const remote_buffer source = bulk_.expose(with, request.data);
      std::memcpy(message.base + message.size - sizeof source, &source, sizeof source);
    });
  }
  if (asks) {
    unanswered_.emplace(number, &request);
    ++request.pending;
    ++steps_due_;
  }
  request.carrier.number = ~number;
  run(request, request.carrier, message, [&] {
    using type = rma_wire::to_target;
    const std::uint64_t context = region.comm.context;
    if (message.size > rma_wire::max_eager_bytes) {
      return channel_.send_control(with, frame::make(type::large_request, number, context),
                                   urgency::urgent,
                                   frame::bytes_of(bulk_.expose(with, request.carrier)));
    }
    const bool is_awaited = asks || wish.notice || request.has_bulk_data();
    channel_.send(with, frame::make(type::request, number, context, message.size), message,
                  is_awaited ? urgency::urgent : urgency::relaxed, &request.carrier);
  });
}

void rma_origin::handle(const wake_callers& message) {
  link& with = channel_.to(message.peer);
  if (with.failure != nullptr) return;
  channel_.send_control(with, frame::make(rma_wire::to_target::wake_up, 0, 0),
                        transport::urgency::urgent);
}

void rma_origin::on_frame(link& from, const frame::header& header, frame::bytes payload) {
  const auto type = frame::type_of<rma_wire::to_origin>(header);
  if (type != rma_wire::to_origin::answer && type != rma_wire::to_origin::large_answer)
    frame::reject();
  const auto found = unanswered_.find(frame::number_of(header));
  const auto said = std::bit_cast<rma_wire::verdict>(frame::value_of(header));
  if (found == unanswered_.end() || found->second->peer != from.peer ||
      std::max(said.own, said.earlier) > outcome::bad_request)
    throw frame::violation("it answered a request that was not sent");
  const remote_buffer data = type == rma_wire::to_origin::answer
                                 ? remote_buffer{frame::size_of(header), {}}
                                 : bulk_transfer::read_request(from, payload);
  origin_request& request = *found->second;
  unanswered_.erase(found);

  const int rank = request.rank;
  if (!request.owner->stands_aside() && !request.to->fault)
    request.to->fault = {said.earlier, rank};
  note_fault(request, {said.own, said.own == outcome::peer_failed ? said.culprit : rank});
  request.fetched.clear();
  const memory::buffer room = data.size != 0 ? request.room_for_answer() : memory::buffer{};
  if (type == rma_wire::to_origin::large_answer) {
    request.data.number = request.number;
    request.data.size = data.size;
    run(request, request.data, room, [&] { bulk_.fetch(from, request.data, data.place); });
  } else if (channel::receive(from, room, data.size, payload)) {
    request.deliver();
  } else {
    half_answered_[from.peer] = &request;
    return;
  }
  end_step(request);
}

void rma_origin::on_message_complete(link& from) {
  origin_request& request = *half_answered_.extract(from.peer).mapped();
  request.deliver();
  end_step(request);
}

void rma_origin::on_peer_lost(const peer_lost& news, link* with) {
  if (with == nullptr) return;
  std::vector<origin_request*> failed;
  if (const auto half = half_answered_.extract(news.peer)) failed.push_back(half.mapped());
  for (const auto& [number, request] : unanswered_) {
    if (request->peer == news.peer) failed.push_back(request);
  }
  for (origin_request* each : failed) {
    unanswered_.erase(each->number);
    note_fault(*each, {news.failure->kind, each->rank, news.failure});
    end_step(*each);
  }
  on_credit(*with);
}

} // namespace herald::actors
