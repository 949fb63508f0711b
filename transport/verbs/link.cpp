// A link's frames on the control link, and its end. link_setup.cpp gets it its carrier.

#include "transport/verbs/link.hpp"

#include <algorithm>

namespace herald::transport::verbs {

post_result link::write_to_control_link(const frame_header& header, const memory::buffer& payload,
                                        std::size_t offset) {
  if (way_ != way::control_link || context_.control.is_backed_up(peer_)) return {};
  const std::size_t bytes = std::min(payload.size - offset, streamed_frames::max_payload_bytes);
  std::vector<std::byte> frame(sizeof header + bytes);
  std::memcpy(frame.data(), &header, sizeof header);
  payload.read(offset, frame.data() + sizeof header, bytes);
  stream(frame);
  return {true, bytes};
}

void link::stream(std::span<const std::byte> frame) {
  const std::string bytes = streamed_frames::encode(frame);
  context_.control.say(peer_, setup_message::frames, {}, std::as_bytes(std::span(bytes)));
}

/// Returns false if the host has refused a frame.
bool link::deliver_streamed() {
  return streamed_.take([&](const frame_header& header, std::span<const std::byte> payload) {
    return is_leaving_ || context_.home().deliver(peer_, header, payload);
  });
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
