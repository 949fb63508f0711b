#include "transport/verbs/datagram_endpoint.hpp"

#include <cstring>

namespace herald::transport::verbs {
namespace {

/// While a rail's endpoints keep more than this, each has one frame in flight at most.
constexpr std::size_t most_kept_bytes = 4 << 20;

constexpr std::size_t goodbye_bytes = 2;

} // namespace

datagram_endpoint::datagram_endpoint(transport_context& context,
                                     std::shared_ptr<datagram_queue_pair> shared, peer_id peer)
    : context_(context), pair_(std::move(shared)), peer_(peer), ours_(pair_->add(*this)) {
  context_.meters->links_on_datagrams.add();
}

datagram_endpoint::~datagram_endpoint() {
  context_.meters->links_on_datagrams.subtract();
  pair_->kept_bytes -= stream_.kept_bytes();
  pair_->remove(ours_, std::move(path_));
}

void datagram_endpoint::connect(const route& way, const pair_numbers& theirs) {
  const rail& home = pair_->home();
  ibv_ah_attr path = path_of(way, home.where());
  path_ = own(ibv().create_ah(home.domain(), &path), "finding the way to its port");
  theirs_ = theirs;
  const auto datagram_bytes = std::min<std::size_t>(
      {home.where().limits.mtu_bytes, way.to.mtu_bytes, home.memory().plan().bytes_each,
       way.to.buffer_bytes - datagram_queue_pair::routing_header_bytes});
  expect(datagram_bytes >= sizeof(datagram_header) + sizeof(frame_header) + whole_payload_bytes);
  payload_bytes_ = datagram_bytes - sizeof(datagram_header) - sizeof(frame_header);
}

// Sending.

bool datagram_endpoint::is_memory_short() const {
  return pair_->kept_bytes > most_kept_bytes;
}

frame_carrier::progress datagram_endpoint::sending() const {
  return {stream_.written(), stream_.acknowledged(),
          stream_.is_window_full() || (keeps_frames() && is_memory_short())};
}

post_result datagram_endpoint::write(const frame_header& header, const memory::buffer& payload,
                                     std::size_t offset) {
  if (sending().is_window_full) return {};
  const std::size_t bytes = std::min(payload.size - offset, payload_bytes_);
  std::vector<std::byte> frame(sizeof header + bytes);
  std::memcpy(frame.data(), &header, sizeof header);
  payload.read(offset, frame.data() + sizeof header, bytes);
  context_.meters->staged_out_bytes.add(bytes);
  append(std::move(frame), is_memory_short());
  return {true, bytes};
}

void datagram_endpoint::probe() {
  append({std::byte{}}, true);
  send_wakeup();
}

/// The peer may be busy elsewhere, and is woken for its last acknowledgement. Then a goodbye takes
/// this side's to it, since the control link may be paused. Nobody waits for an answer to that.
bool datagram_endpoint::finish_sending() {
  if (keeps_frames() && !std::exchange(has_asked_for_last_answer_, true)) send_wakeup();
  if (!keeps_frames() && !std::exchange(has_said_goodbye_, true)) {
    has_asked_for_last_answer_ = true;
    stream_.wake_peer();
    append(std::vector<std::byte>(goodbye_bytes), false);
  }
  return last_request_ && pair_->has_completed(*last_request_);
}

void datagram_endpoint::append(std::vector<std::byte> frame, bool hurries) {
  pair_->kept_bytes += frame.size();
  stream_.append(std::move(frame), hurries, clock::now());
  transmit();
  if (awaits_room()) pair_->home().attend_to(peer_);
}

bool datagram_endpoint::send_wakeup() {
  stream_.wake_peer();
  context_.meters->wakeup_sends.add();
  transmit();
  if (awaits_room()) pair_->home().attend_to(peer_);
  return true;
}

void datagram_endpoint::transmit() {
  if (!can_send()) return;
  stream_.transmit([this](const datagram_stream::outgoing& next) {
    if (!pair_->send(path_.get(), theirs_, next)) return false;
    if (has_said_goodbye_ && next.wakes_peer && !last_request_)
      last_request_ = pair_->last_request();
    if (next.is_resent) context_.meters->resent_datagrams.add();
    if (next.contents.empty() && !next.wakes_peer) context_.meters->acknowledgements.add();
    return true;
  });
  set_alarm();
}

void datagram_endpoint::for_each_frame_from(std::uint32_t count, const frame_visitor& visit) {
  expect(count - stream_.acknowledged() <= stream_.written() - stream_.acknowledged());
  for (std::uint32_t number = count; number != stream_.written(); ++number) {
    if (stream_.kept(number).size() >= sizeof(frame_header)) visit(stream_.kept(number));
  }
}

// Receiving.

/// Answers leave when the link advances, so that one serves a whole batch.
bool datagram_endpoint::receive(std::uint32_t from_pair, const datagram_header& header,
                                std::span<const std::byte> frame) {
  if (from_pair != theirs_.queue_pair || !path_) return true;
  const std::size_t kept_before = stream_.kept_bytes();
  const bool is_taken =
      stream_.receive(header, frame, clock::now(), [this](std::span<const std::byte> next) {
        has_peer_left_ |= next.size() == goodbye_bytes;
        if (next.size() < sizeof(frame_header) || is_muted_) return true;
        const auto payload = next.subspan(sizeof(frame_header));
        if (!context_.home().deliver(peer_, *reinterpret_cast<const frame_header*>(next.data()),
                                     payload))
          return false;
        context_.meters->staged_in_bytes.add(payload.size());
        return true;
      });
  pair_->kept_bytes -= kept_before - stream_.kept_bytes();
  if (stream_.kept_bytes() != kept_before) times_seen_running_ = 0;
  if (awaits_room() || has_peer_left_) pair_->home().attend_to(peer_);
  if (can_send()) set_alarm();
  return is_taken;
}

std::uint32_t datagram_endpoint::mute() {
  is_muted_ = true;
  return stream_.delivered();
}

// Time.

void datagram_endpoint::set_alarm() {
  if (stream_.deadline() < alarm_) context_.wake_at(peer_, alarm_ = stream_.deadline());
}

void datagram_endpoint::advance(clock::time_point now) {
  if (now >= alarm_) {
    alarm_ = datagram_stream::never;
    stream_.on_time(now);
  }
  transmit();
}

bool datagram_endpoint::has_been_silent_for(clock::duration time, clock::time_point now) const {
  return now - time >= std::max(stream_.silent_since(), seen_running_at_);
}

unsigned datagram_endpoint::note_peer_running(clock::time_point now) {
  seen_running_at_ = now;
  stream_.resend_soon(now);
  set_alarm();
  return keeps_frames() ? ++times_seen_running_ : 0;
}

} // namespace herald::transport::verbs
