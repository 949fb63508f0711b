#include "tests/simulator/network.hpp"

#include <cstring>

namespace herald::test::simulator {
namespace {

using transport::peer_id;

int rank_of(peer_id peer) {
  return static_cast<int>(peer.index);
}

peer_id peer_of(int rank) {
  return {static_cast<std::uint32_t>(rank), 0};
}

} // namespace

/// Every rank is polled for as long as it lives, so nobody needs waking.
class network::adapter final : public transport::transport {
public:
  adapter(network& home, int rank) : home_(home), rank_(rank) {}

  void open(herald::transport::host& owner) override { home_.node_of(rank_).owner = &owner; }
  void connect(peer_id peer, std::string_view /*address*/) override {
    home_.connect(rank_, rank_of(peer));
  }
  void disconnect(peer_id peer) override { home_.disconnect(rank_, rank_of(peer)); }

  herald::transport::post_result post(peer_id to, const herald::transport::frame_header& header,
                                      const memory::buffer& payload, std::size_t offset,
                                      herald::transport::urgency /*level*/) override {
    return home_.post(rank_, rank_of(to), header, payload, offset);
  }

  bool read(peer_id from, std::uint64_t address, std::span<std::byte> into,
            std::size_t /*whole_bytes*/) override {
    if (!home_.allows_pull(rank_, rank_of(from))) return false;
    std::memcpy(into.data(), reinterpret_cast<const void*>(address), into.size());
    return true;
  }

  std::size_t poll() override { return home_.poll(rank_); }
  void on_readable(int /*fd*/) override {}
  void wake_peers(bool /*for_room*/) override {}
  void arm(herald::transport::audience /*waiting*/) override {}

private:
  network& home_;
  const int rank_;
};

network::network(int size, const weather& conditions, dice& luck)
    : weather_(conditions), luck_(luck) {
  for (int rank = 0; rank < size; ++rank) nodes_.push_back({this});
}

actors::configured_transport network::transport_for(int rank) {
  return {{.name = "simulated", .address = {}, .polled = true},
          std::make_unique<adapter>(*this, rank)};
}

actors::clock network::clock_for(int rank) {
  const auto read = [](void* self) { return static_cast<node*>(self)->home->now_; };
  return {read, &node_of(rank), read,
          [](void* self, time_point when) { static_cast<node*>(self)->alarm = when; }};
}

/// Most delays are short and some are long, so that any two wires overtake each other.
time_point network::some_time_on() {
  const auto longest = static_cast<std::size_t>(weather_.longest_delay.count());
  return now_ + duration(luck_.below((longest >> luck_.below(8)) + 1));
}

bool network::skip_ahead(time_point limit) {
  time_point next = limit;
  for (const node& each : nodes_) {
    if (each.has_ended || each.owner == nullptr) continue;
    next = std::min({next, each.alarm, each.dials.empty() ? next : each.dials.begin()->first});
    for (const auto& [from, in] : each.inbound) {
      if (in.is_forgotten) continue;
      if (!in.frames.empty()) next = std::min(next, in.frames.front().due);
      if (in.datagrams) next = std::min(next, in.datagrams->next_event(now_));
      if (in.end) next = std::min(next, in.last_due);
    }
  }
  if (next == actors::never) return false;
  now_ = std::max(now_, next);
  return true;
}

bool network::take_alarm(int rank) {
  time_point& alarm = node_of(rank).alarm;
  if (alarm > now_) return false;
  alarm = actors::never;
  note(1);
  return true;
}

void network::arrive(wire& along, std::span<const std::byte> whole) {
  const auto payload = whole.subspan(sizeof(transport::frame_header));
  frame& next = along.frames.emplace_back(frame{{}, {}, {payload.begin(), payload.end()}});
  std::memcpy(&next.header, whole.data(), sizeof next.header);
}

void network::carry_datagrams(wire& along) {
  const bool was_full = along.datagrams->ends[0].is_window_full();
  along.datagrams->advance(now_, [&](std::size_t /*end*/, std::span<const std::byte> whole) {
    arrive(along, whole);
    return true;
  });
  if (was_full && !along.datagrams->ends[0].is_window_full()) note(3);
}

/// A sender that leaves in good order stays until its datagrams have got through.
void network::end(int from, int to, bool orderly) {
  wire& out = wire_of(from, to);
  if (out.end) return;
  if (const std::unique_ptr<lossy_path> path = std::move(out.datagrams); path && orderly) {
    for (std::uint32_t next = path->ends[1].delivered(); next != path->ends[0].written(); ++next)
      arrive(out, path->ends[0].kept(next));
  }
  if (!orderly) out.frames.resize(luck_.below(out.frames.size() + 1));
  out.last_due = std::max(out.last_due, some_time_on());
  out.end = {orderly, orderly ? "it has closed the link" : "the link has broken"};
}

void network::kill(int rank) {
  node_of(rank).has_ended = true;
  for (const auto& [peer, in] : node_of(rank).inbound) end(rank, peer, false);
}

void network::leave(int rank) {
  node_of(rank).has_ended = true;
  for (const auto& [peer, in] : node_of(rank).inbound) end(rank, peer, true);
}

std::optional<std::pair<int, int>> network::break_a_link() {
  const auto one = static_cast<int>(luck_.below(nodes_.size()));
  const std::map<int, wire>& links = node_of(one).inbound;
  if (links.empty()) return std::nullopt;
  const int other =
      std::next(links.begin(), static_cast<std::ptrdiff_t>(luck_.below(links.size())))->first;
  end(one, other, false);
  end(other, one, false);
  return std::pair(one, other);
}

void network::forge(int from, int to, const transport::frame_header& header, bytes payload) {
  wire_of(to, from);
  wire& out = wire_of(from, to);
  out.last_due = std::max(out.last_due, some_time_on());
  if (!out.end) out.frames.push_back({out.last_due, header, std::move(payload)});
}

void network::connect(int from, int to) {
  wire_of(to, from);
  if (node_of(to).has_ended) {
    end(to, from, false); // Nobody answers, however it has ended.
  } else {
    wire_of(from, to);
    node_of(from).dials.emplace(some_time_on(), to);
  }
}

void network::disconnect(int from, int to) {
  wire_of(to, from).is_forgotten = true;
  end(from, to, true);
}

transport::post_result network::post(int from, int to, const transport::frame_header& header,
                                     const memory::buffer& payload, std::size_t offset) {
  wire& out = wire_of(from, to);
  const bool is_heard = !out.end && !node_of(from).has_ended;
  if (is_heard && out.frames.size() >= weather_.frames_in_flight) return {};
  if (is_heard && weather_.loss_odds != 0 && !out.datagrams)
    out.datagrams = std::make_unique<lossy_path>(luck_, weather_.loss_odds, weather_.longest_delay);
  if (out.datagrams && out.datagrams->ends[0].is_window_full()) return {};
  note(header[0] + header[2] + static_cast<std::uint64_t>(from << 16 | to));
  if (is_heard && weather_.refusal_odds != 0 && luck_.one_in(weather_.refusal_odds)) return {};
  bytes part(std::min(payload.size - offset,
                      transport::whole_payload_bytes + luck_.below(weather_.largest_frame)));
  if (!part.empty()) payload.read(offset, part.data(), part.size());
  const std::size_t taken = part.size();
  ++node_of(from).frames;
  if (is_heard && out.datagrams) {
    wire_of(to, from);
    const auto first = std::as_bytes(std::span(header));
    part.insert(part.begin(), first.begin(), first.end());
    out.datagrams->ends[0].append(std::move(part), false, now_);
  } else if (is_heard) {
    forge(from, to, header, std::move(part));
  }
  return {true, taken};
}

bool network::allows_pull(int reader, int owner) {
  note(2);
  return weather_.allows_pulls && !wire_of(owner, reader).end;
}

std::size_t network::poll(int rank) {
  node& self = node_of(rank);
  std::size_t work = 0;
  while (!self.has_ended && !self.dials.empty() && self.dials.begin()->first <= now_) {
    const int peer = self.dials.extract(self.dials.begin()).mapped();
    if (!wire_of(peer, rank).is_forgotten) self.owner->connected(peer_of(peer), {});
    note(++work);
  }
  for (auto& [from, in] : self.inbound) {
    if (in.datagrams) carry_datagrams(in);
    for (; !self.has_ended && !in.is_forgotten && !in.frames.empty(); in.frames.pop_front()) {
      const frame& next = in.frames.front();
      if (next.due > now_ || !self.owner->deliver(peer_of(from), next.header, next.payload)) break;
      ++self.frames;
      note(++work + static_cast<std::uint64_t>(now_.time_since_epoch().count()));
    }
    if (self.has_ended || in.is_forgotten || !in.end || !in.frames.empty() || in.last_due > now_)
      continue;
    in.is_forgotten = true;
    self.owner->lose(peer_of(from), *in.end);
    note(++work);
  }
  return work;
}

} // namespace herald::test::simulator
