#include "actors/channel/channel.hpp"

#include "actors/operations/receipt.hpp"

namespace herald::actors {
namespace {

/// A spare frame keeps this much room for a copy of a payload.
constexpr std::size_t kept_payload_bytes = 256;

frame::header broken_stream() {
  return frame::make(frame::type::data, 1, 0);
}

} // namespace

channel::channel(actor& owner, kernel& shared, const network& net, const peer_table& peers,
                 notifier& completions, protocol_id id, const setup& how)
    : owner_(owner),
      net_(net),
      peers_(peers),
      completions_(completions),
      id_(id),
      remote_id_(how.remote_id.value_or(id)),
      setup_(how),
      traffic_(shared.counters) {}

link& channel::open(peer_id peer) {
  const peer_failure* failure = failure_of(peer);
  const bool is_client = peers_.is_client(peer);
  // Nothing would release a link to an outsider that has gone.
  if ((failure != nullptr && !peers_.is_rank(peer)) || (is_client && !setup_.serves_clients)) {
    if (!nowhere_) nowhere_ = std::make_unique<link>(peer);
    nowhere_->detours = is_client ? link::is_client | link::ignored : link::ignored;
    nowhere_->failure = is_client ? &peers_.not_connected() : failure;
    return *nowhere_;
  }
  link& made = links_.obtain(peer, peer);
  const budget& funds = setup_.funds;
  made.debt = is_client            ? funds.open_for_client()
              : peer.is_external() ? funds.open_for_external()
                                   : funds.open();
  made.credit = made.debt.credit; // The ranks of a job have the same settings.
  made.traffic =
      is_client ? traffic_.open_for_client()
                : traffic_.open(peers_.name_of(peer), setup_.tallies_sizes && peers_.is_rank(peer));
  made.failure = failure;
  if (setup_.keeps_links) net_.connections.keep({peer});
  if (is_client) made.detours |= link::is_client;
  if (failure != nullptr) made.detours |= link::ignored;
  return made;
}

bool channel::listens_to(peer_id peer) const {
  const link* known = links_.find(peer);
  return known != nullptr ? !known->has(link::ignored) : failure_of(peer) == nullptr;
}

// Sending.

void channel::send_control(link& to, const frame::header& header, urgency level,
                           frame::bytes fields) {
  if (to.failure != nullptr) return;
  traffic_counters::count_control_sent(to.traffic);
  transmit(to, addressed(header), memory::buffer::of(fields.data(), fields.size()), lane::ordered,
           level, nullptr);
}

void channel::stream(link& to, operation& source, std::size_t bytes) {
  transmit(to, addressed(frame::make(frame::type::data, 0, 0)),
           {source.data.base, bytes, source.data.shape}, lane::bulk, urgency::relaxed, &source);
}

void channel::break_off(link& to) {
  transmit(to, addressed(broken_stream()), {}, lane::bulk, urgency::relaxed, nullptr);
}

/// Nobody else touches a frame's payload while this holds its transport's turn too.
bool channel::reclaim(link& to, operation& owner) {
  std::size_t holds = 0;
  const auto take_back = [&] {
    for (outgoing& frame : frames_) {
      if (frame.owner != &owner || frame.way == lane::copy || frame.failed) continue;
      const std::size_t left = frame.payload.size - frame.offset;
      if (frame.way == lane::ordered) {
        frame.own_payload.resize(left);
        if (left != 0) frame.payload.read(frame.offset, frame.own_payload.data(), left);
      } else if (left != 0) {
        transport::assign(frame.header, addressed(broken_stream()));
        owner.result = outcome::cancelled;
      }
      frame.payload = {frame.own_payload.data(), frame.way == lane::ordered ? left : 0};
      frame.offset = 0;
      frame.owner = nullptr;
      ++holds;
    }
  };
  if (to.carrier == nullptr) {
    take_back();
  } else {
    actor& carrier = to.carrier->post.target();
    carrier.run(); // Whatever wakes this thread for a deadline tends to give that work too.
    if (!carrier.lend(take_back)) return false;
  }
  for (; holds != 0; --holds) completions_.release(owner);
  return true;
}

void channel::send_rest(link& to, const frame::header& header, const memory::buffer& data,
                        std::size_t offset, lane way, urgency level, operation* owner) {
  outgoing& frame = new_frame(to, way, level, owner);
  transport::assign(frame.header, header);
  if (owner != nullptr) {
    frame.payload = data;
    frame.offset = offset;
  } else {
    frame.own_payload.resize(data.size - offset);
    frame.payload = {frame.own_payload.data(), frame.own_payload.size()};
    if (frame.payload.size != 0) data.read(offset, frame.payload.base, frame.payload.size);
  }
  post(to, frame);
}

void channel::copy(link& with, operation& owner, copy_kind purpose,
                   std::pair<std::size_t, std::size_t> part, const memory::remote_address& far,
                   const frame::header& request) {
  outgoing& frame = new_frame(with, lane::copy, urgency::relaxed, &owner);
  frame.payload = {owner.data.base + part.first, part.second - part.first, owner.data.shape};
  frame.header = request;
  frame.purpose = purpose;
  frame.far = far;
  ++copies_out_;
  post(with, frame);
}

/// Before a rank's route is known, this guesses. A copy that its transport cannot do is refused.
memory::registrar* channel::registrar_for(const link& with) const {
  if (with.carrier != nullptr) return with.carrier->info.registrar.get();
  return with.has(link::is_client) ? nullptr : net_.registrar();
}

outgoing& channel::new_frame(link& to, lane way, urgency level, operation* owner) {
  if (spares_.empty()) spares_.push_back(&frames_.emplace_back());
  outgoing& frame = *spares_.back();
  spares_.pop_back();
  frame.peer = to.peer;
  frame.offset = 0;
  frame.sender = id_;
  frame.way = way;
  frame.level = level;
  frame.failed = false;
  frame.owner = owner;
  ++frames_out_;
  ++to.frames_out;
  return frame;
}

void channel::post(link& to, outgoing& frame) {
  bool done = false;
  if (to.failure != nullptr) {
    frame.failed = true;
    recycle(frame);
  } else if (!to.has_route()) {
    ++to.parked;
    net_.connections.park({&frame});
  } else if (!owner_.try_lend(to.carrier->post, {&frame, &done})) {
    owner_.send(to.carrier->post, {&frame, nullptr});
  } else if (done) {
    retire(frame);
  }
}

void channel::set_route(const route_found& found) {
  link& with = *links_.find(found.peer); // A client is not forgotten while it has frames out.
  const bool has_one = found.transport != route_found::none && with.failure == nullptr;
  if (has_one) {
    with.carrier = &net_.transport_at(found.transport);
    with.attempt = with.carrier->attempt;
  }
  chain<outgoing> frames = found.frames;
  while (outgoing* frame = frames.pop_front()) {
    --with.parked;
    frame->failed = !has_one;
    has_one ? owner_.send(with.carrier->post, {frame, nullptr}) : recycle(*frame);
  }
}

bool channel::receive_part(link& from, const memory::buffer& into, std::size_t size,
                           frame::bytes part, bool may_read_in_place) {
  inflow payload{into, size};
  payload.append(part);
  if (payload.is_complete()) return true;
  from.rest = payload;
  from.rest_in_place = may_read_in_place;
  from.detours |= link::mid_message;
  return false;
}

// Frames that come back.

void channel::recycle(outgoing& frame) {
  if (frame.failed) {
    link& with = to(frame.peer);
    if (with.failure == nullptr) return with.bounced.push_back(frame);
    if (frame.owner != nullptr)
      completions_.release(*std::exchange(frame.owner, nullptr), *with.failure);
  }
  retire(frame);
}

void channel::retire(outgoing& frame) {
  if (frame.owner != nullptr) completions_.release(*std::exchange(frame.owner, nullptr));
  if (frame.way == lane::copy) --copies_out_;
  if (frame.own_payload.capacity() > kept_payload_bytes)
    frame.own_payload = std::vector<std::byte>();
  spares_.push_back(&frame);
  if (link* with = links_.find(frame.peer)) --with->frames_out;
  if (--frames_out_ != 0) return;
  while (operation* waiter = flushers_.pop_front()) finish_flush(*waiter);
}

void channel::flush(operation& waiter) {
  frames_out_ == 0 ? finish_flush(waiter) : flushers_.push_back(waiter);
}

void channel::finish_flush(operation& waiter) {
  waiter.kind == action::receipt ? receipt::complete(waiter) : completions_.release(waiter);
}

// Ends.

void channel::hang_up_on(const peer_failure& reason) {
  link* known = links_.find(reason.peer);
  if (known == nullptr && !peers_.is_client(reason.peer)) known = &open(reason.peer);
  if (known != nullptr && known->has(link::ignored)) return;
  if (known != nullptr) known->detours |= link::ignored;
  net_.connections.hang_up_on({reason});
}

link* channel::lose(const peer_lost& news) {
  has_lost_any_ = true;
  link* const with = links_.find(news.peer);
  if (with == nullptr) return nullptr;
  with->failure = news.failure;
  with->carrier = nullptr;
  with->detours |= link::ignored;
  while (outgoing* frame = with->bounced.pop_front()) recycle(*frame);
  return with;
}

void channel::release_departed() {
  if (departed_.empty()) [[likely]]
    return;
  std::erase_if(departed_, [&](peer_id client) {
    if (const link* with = links_.find(client)) {
      if (with->frames_out != 0) return false;
      traffic_.retire(with->traffic);
      links_.erase(client);
    }
    net_.connections.released({client});
    return true;
  });
}

} // namespace herald::actors
