#include "actors/request_handler/outlet.hpp"

namespace herald::actors {

void outlet::send_control(peer_id to, const wire::frame_header& header, transport::urgency level,
                          std::span<const std::byte> fields) {
  traffic_.count_control_sent(to);
  const route* way = routes_.find(to);
  if (way != nullptr &&
      attempt(*way, header, memory::buffer::of(fields.data(), fields.size()), level).done)
    return;
  outgoing& frame = new_frame(to, header, lane::ordered, level);
  std::ranges::copy(fields, frame.fields.begin());
  frame.payload = {frame.fields.data(), fields.size()};
  post(frame);
}

void outlet::send_rest(operation& source, const wire::frame_header& header,
                       const memory::buffer& data, std::size_t offset, lane way,
                       transport::urgency level) {
  outgoing& frame = new_frame(source.peer, header, way, level);
  frame.payload = data;
  frame.offset = offset;
  frame.owner = &source;
  post(frame);
}

void outlet::copy(operation& owner, copy_kind purpose, std::size_t bytes,
                  const memory::far_place& far) {
  outgoing& frame = new_frame(owner.peer, {}, lane::copy, transport::urgency::relaxed);
  frame.payload = {owner.data.base, bytes, owner.data.shape};
  frame.owner = &owner;
  frame.purpose = purpose;
  frame.far = far;
  ++copies_out_;
  post(frame);
}

/// Before a rank's route is known, this guesses. A copy that its transport cannot do is refused,
/// and the payload then streams.
memory::registrar* outlet::registrar_for(peer_id peer) const {
  const route* way = routes_.find(peer);
  if (way != nullptr && way->carrier != nullptr) return way->carrier->offer.registrar.get();
  return is_guest(peer) ? nullptr : actors_.registrar();
}

/// The frame stays among the spares unless `post` has to part with it.
outgoing& outlet::new_frame(peer_id to, const wire::frame_header& header, lane way,
                            transport::urgency level) {
  if (spares_.empty()) spares_.push_back(&frames_.emplace_back());
  outgoing& frame = *spares_.back();
  frame.peer = to;
  transport::assign(frame.header, header);
  frame.offset = 0;
  frame.way = way;
  frame.level = level;
  frame.failed = false;
  frame.owner = nullptr;
  return frame;
}

void outlet::post(outgoing& frame) {
  const route* known = routes_.find(frame.peer);
  const bool routed = known != nullptr && known->is_clear();
  bool done = false;
  const bool lent = routed && owner_.try_lend(known->carrier->post, {&frame, &done});
  if (!done) return part_with(frame, routed, lent);
  if (frame.owner != nullptr) release(*frame.owner);
}

void outlet::part_with(outgoing& frame, bool routed, bool lent) {
  // An answer to a message that has outlasted its sender goes nowhere.
  if (failure_of(frame.peer) == &long_gone_) return;
  spares_.pop_back();
  route& way = obtain_route(frame.peer);
  ++frames_out_;
  ++way.frames_out;
  if (lent) return;
  if (routed) return owner_.send(way.carrier->post, {&frame, nullptr});
  ++way.parked;
  actors_.connections.park({&frame});
}

void outlet::set_route(const route_found& letter) {
  route& way = obtain_route(letter.peer);
  const bool found = letter.transport != route_found::none;
  if (found) {
    way.carrier = &actors_.transports[static_cast<std::size_t>(letter.transport)];
    way.attempt = way.carrier->attempt;
  }
  chain<outgoing> frames = letter.frames;
  while (outgoing* frame = frames.pop_front()) {
    --way.parked;
    frame->failed = !found;
    if (found) {
      owner_.send(way.carrier->post, {frame, nullptr});
    } else {
      recycle(*frame);
    }
  }
}

void outlet::recycle(outgoing& frame) {
  if (!frame.failed) return retire(frame);
  route& way = obtain_route(frame.peer);
  if (way.failure == nullptr) return way.bounced.push_back(frame);
  if (frame.owner != nullptr) release(*std::exchange(frame.owner, nullptr), *way.failure);
  retire(frame);
}

void outlet::retire(outgoing& frame) {
  if (frame.owner != nullptr) release(*frame.owner);
  if (frame.way == lane::copy) --copies_out_;
  spares_.push_back(&frame);
  --routes_.find(frame.peer)->frames_out;
  if (--frames_out_ != 0) return;
  while (operation* waiter = flushers_.pop_front()) release(*waiter);
}

const peer_failure& outlet::lose(const peer_failure& failure) {
  has_lost_any_ = true;
  route& way = obtain_route(failure.peer);
  const peer_failure& kept =
      guests_.is_guest(failure.peer)
          ? guests_failures_.try_emplace({failure.kind, failure.cause}, failure).first->second
          : failures_.emplace_back(failure);
  way.failure = &kept;
  if (std::exchange(way.hung_up, false)) --hanging_up_;
  while (outgoing* frame = way.bounced.pop_front()) recycle(*frame);
  return kept;
}

void outlet::hang_up_on(const peer_failure& reason) {
  if (!listens_to(reason.peer)) return;
  obtain_route(reason.peer).hung_up = true;
  ++hanging_up_;
  actors_.connections.hang_up_on({reason});
}

bool outlet::try_remove_guest(peer_id peer) {
  if (routes_.find(peer)->frames_out != 0) return false;
  routes_.erase(peer);
  traffic_.retire(peer);
  return true;
}

void outlet::flush(operation& waiter) {
  if (frames_out_ == 0) return release(waiter);
  flushers_.push_back(waiter);
}

} // namespace herald::actors
