// A link's frames on the control link, and its end. link_setup.cpp gets it its carrier.

#include "transport/verbs/link.hpp"

#include <algorithm>

#include "memory/encoding/record_bytes.hpp"

namespace herald::transport::verbs {
namespace {

constexpr std::size_t max_streamed_payload_bytes = 32 << 10;

} // namespace

post_result link::write_to_control_link(const frame_header& header, const memory::buffer& payload,
                                        std::size_t offset) {
  if (way_ != way::control_link || context_.control.is_backed_up(peer_)) return {};
  const std::size_t bytes = std::min(payload.size - offset, max_streamed_payload_bytes);
  std::vector<std::byte> frame(sizeof header + bytes);
  std::memcpy(frame.data(), &header, sizeof header);
  payload.read(offset, frame.data() + sizeof header, bytes);
  stream(frame);
  return {true, bytes};
}

void link::stream(std::span<const std::byte> frame) {
  std::string bytes;
  memory::put(bytes, static_cast<std::uint32_t>(frame.size()));
  bytes.append(reinterpret_cast<const char*>(frame.data()), frame.size());
  context_.control.say(peer_, setup_message::frames, {}, std::as_bytes(std::span(bytes)));
}

/// Returns false if the host has refused a frame.
bool link::deliver_streamed() {
  std::size_t done = 0;
  bool is_taken = true;
  for (std::uint32_t size = 0; is_taken && streamed_.size() - done >= sizeof size;) {
    std::memcpy(&size, &streamed_[done], sizeof size);
    expect(size >= sizeof(frame_header) &&
           size <= sizeof(frame_header) + max_streamed_payload_bytes);
    const auto rest = std::as_bytes(std::span(streamed_)).subspan(done + sizeof size);
    if (rest.size() < size) break;
    frame_header header;
    std::memcpy(&header, rest.data(), sizeof header);
    is_taken = is_leaving_ ||
               context_.home().deliver(peer_, header, rest.first(size).subspan(sizeof header));
    if (is_taken) done += sizeof size + size;
  }
  streamed_.erase(0, done);
  return is_taken;
}

void link::set_way(way next) {
  const memory::counter on_tcp = context_.meters->links_on_tcp;
  if (std::exchange(way_, next) == way::control_link) on_tcp.subtract();
  if (next == way::control_link) on_tcp.add();
  context_.home().request_poll(); // Frames may be waiting.
}

bool link::start_copy(const remote_copy& work) {
  if (stage_ != stage::in_use || is_leaving_) return false;
  copies_.add(work);
  return true;
}

bool link::advance() {
  bool has_more = false;
  try {
    take_news();
    if (stage_ == stage::in_use) has_more = copies_.advance(is_leaving_);
    if (stage_ == stage::in_use && datagrams_ != nullptr) pause_control_link_if_idle();
  } catch (const broken_protocol& failure) {
    context_.control.tell_cause(peer_, failure.what());
    end({false, failure.what()});
  }
  if (stage_ == stage::in_use && is_leaving_ && has_sent_all()) end({});
  if (stage_ < stage::ending)
    return has_more || !inbox_.empty() || !streamed_.empty() || needs_waking();
  if (stage_ != stage::ending) return false;

  if (frames_.end() != nullptr && frames_.end()->pair().home().horizon() < ends_at_) {
    context_.home().request_poll();
    return true;
  }
  stage_ = stage::ended;
  context_.home().lose(peer_, ending_);
  return false;
}

bool link::needs_waking() const {
  return stage_ < stage::ending &&
         (is_leaving_ || frames_.is_probing() || frames_.is_draining() || copies_.is_probing() ||
          (carrier_ != nullptr && carrier_->awaits_room()));
}

void link::leave(bool is_owed) {
  if (std::exchange(is_leaving_, true)) return;
  is_owed_ = is_owed;
  if (stage_ != stage::in_use) return end({});
  if (carrier_ != nullptr) carrier_->mute();
}

bool link::has_sent_all() {
  if (is_awaited_ && context_.control.is_backed_up(peer_)) return false;
  if (way_ == way::none) return carrier_ == nullptr || !carrier_->keeps_frames();
  return frames() == nullptr || frames()->finish_sending();
}

void link::end(departure how) {
  const bool had_ended = stage_ >= stage::ending;
  if (is_leaving_) stage_ = stage::ended;
  if (had_ended) return;
  if (!is_leaving_) stage_ = stage::ending;
  ending_ = std::move(how);
  set_way(way::none);
  context_.control.hang_up(peer_, is_owed_);
  copies_.discard();
  if (frames_.end() == nullptr) return;
  frames_.end()->halt();
  ends_at_ = frames_.end()->pair().home().horizon_of_arrivals();
}

} // namespace herald::transport::verbs
