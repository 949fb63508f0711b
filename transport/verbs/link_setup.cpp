// How a link gets a queue pair for its frames, at first and after a failure.

#include <fmt/core.h>

#include "transport/verbs/link.hpp"

namespace herald::transport::verbs {
namespace {

/// An adapter answers within microseconds, but gives up only after seconds. So a rail gets this
/// long where there is another way.
constexpr std::chrono::seconds probe_patience(1);

} // namespace

void link::await() {
  is_awaited_ = true;
  if (stage_ == stage::in_use) context_.home().connected(peer_, {});
}

/// News waits behind frames that are still to be delivered, from either way.
void link::take_news() {
  for (;; inbox_.pop_front()) {
    if (stage_ == stage::connecting || stage_ == stage::in_use) advance_frames();
    if (stage_ < stage::ending && (frames_.is_draining() || !deliver_streamed())) return;
    if (inbox_.empty()) return;
    std::visit([&](const auto& news) { on(news); }, inbox_.front());
  }
}

/// This comes twice if both sides have dialled.
void link::on(control_links::opened /*news*/) {
  if (stage_ >= stage::ending) return context_.control.hang_up(peer_);
  if (stage_ != stage::dialling) return;
  stage_ = stage::awaiting_ports;
  for (const rail& each : context_.rails) {
    context_.control.say(peer_, setup_message::port, {context_.rails.size()},
                         std::as_bytes(std::span(&our_ports_.emplace_back(each.address()), 1)));
  }
}

void link::on(const control_links::received& news) {
  if (stage_ >= stage::ending) return;
  switch (news.kind) {
    case setup_message::port: return on_port(news.fields<port_address>(), news.values[0]);
    case setup_message::cause:
      their_cause_ += news.payload;
      return expect(their_cause_.size() <= control_links::max_cause_bytes);
    case setup_message::frames: streamed_ += news.payload; return expect(stage_ == stage::in_use);
    case setup_message::last_frame: return context_.control.say(peer_, setup_message::caught_up);
    case setup_message::caught_up:
      if (way_ == way::held_for_peer) set_way(way::queue_pair);
      return;
    default: break;
  }
  expect(stage_ >= stage::connecting && news.kind <= setup_message::dropped);
  const std::string cause = std::exchange(their_cause_, {});
  if (news.values[0] != frames_slot) return copies_.hear(news, cause, is_leaving_);
  if (frames_.is_vacant() && news.kind == setup_message::numbers) offer_frames_pair();
  frames_.hear(news, cause);
}

void link::on(const departure& how) {
  if (their_cause_.empty()) return end(how);
  end({false, "its side of the link has failed, and says: " + their_cause_});
}

void link::on_port(const port_address& address, std::uint64_t count) {
  std::vector<port_address>& theirs = rails_.their_ports;
  expect(stage_ == stage::awaiting_ports && theirs.size() < count &&
         count <= memory::max_adapters && address.buffer_bytes > most_inline_bytes &&
         address.message_bytes >= address.buffer_bytes && address.window >= 2);
  theirs.push_back(address);
  if (theirs.size() != count) return;
  const host& home = context_.home();
  rails_.pairs = pair_rails(our_ports_, theirs, home.name_of(context_.self) < home.name_of(peer_));
  if (rails_.pairs.empty()) return decline("no two of our ports are on one subnet");
  stage_ = stage::connecting;
  // They come first, so that this side has done its part for them before the link is in use.
  if (!context_.settings.answers_while_away) copies_.offer_all();
  offer_frames_pair();
}

void link::offer_frames_pair() try {
  if (is_leaving_) return frames_.drop({});
  const auto [ours, theirs] = rails_.pairs[attempts_ % rails_.pairs.size()];
  const port_address& to = rails_.their_ports[theirs];
  frames_.offer(std::make_unique<message_queue_pair>(context_.rails[ours], peer_, to), to);
} catch (const std::runtime_error& failure) {
  frames_.drop(failure.what());
}

/// The last rail gets all the time that its adapter takes, since the link would be declined.
void link::advance_frames() {
  const bool has_other_way = stage_ == stage::in_use || attempts_ + 1 < rails_.pairs.size();
  frames_.advance(stage_ == stage::in_use);
  if (has_other_way && frames_.has_probed_for(probe_patience)) {
    frames_.drop(
        fmt::format("its adapter does not answer {}", frames_.pair()->home().where().name()));
    frames_.advance(stage_ == stage::in_use);
  }
  if (frames_.is_ending() && way_ != way::control_link && way_ != way::none) set_way(way::none);
  if (frames_.is_over()) recover();
  if (stage_ >= stage::ending) return;

  if (frames_.is_vacant() && !is_leaving_) {
    const bool has_untried_rail = frames_.failures() < rails_.pairs.size();
    if (!has_untried_rail && clock::now() < frames_.retry_at())
      return context_.wake_by(frames_.retry_at());
    offer_frames_pair();
    if (frames_.is_ending()) frames_.advance(stage_ == stage::in_use);
  } else if (frames_.is_ready_on_both_sides() && stage_ == stage::connecting) {
    set_way(way::queue_pair);
    begin_use();
  } else if (frames_.is_ready_on_both_sides() && way_ == way::control_link) {
    context_.control.say(peer_, setup_message::last_frame);
    set_way(way::held_for_peer);
  }
}

/// The peer may have begun to use the link before it heard of the failure.
void link::recover() {
  const last_words theirs = frames_.peers_last_words();
  const std::string cause = frames_.cause();
  if (stage_ == stage::connecting && theirs.is_link_in_use != 0) begin_use();
  ++attempts_;
  const bool is_in_use = stage_ == stage::in_use;
  if (!is_in_use && attempts_ == rails_.pairs.size()) return decline(cause);
  if (way_ != way::control_link && !cause.empty()) {
    context_.home().warn_once(
        fmt::format("the link to peer {} {}: {}", peer_.index,
                    is_in_use ? "has lost its rail, and goes on over tcp until one works"
                              : "passes over a rail",
                    cause));
  }
  if (is_in_use && frames_pair() != nullptr) {
    frames_pair()->for_each_frame_from(theirs.delivered, [&](std::span<const std::byte> frame) {
      context_.meters->resent_frames.add();
      stream(frame);
    });
  }
  frames_.vacate();
  if (is_in_use) set_way(way::control_link);
}

void link::begin_use() {
  stage_ = stage::in_use;
  is_awaited_ ? context_.home().connected(peer_, {}) : context_.home().called_by(peer_);
}

/// The peer has come to the same end.
void link::decline(const std::string& cause) {
  stage_ = stage::declined;
  context_.control.hang_up(peer_);
  frames_.discard();
  copies_.discard();
  context_.home().declined(peer_, cause);
}

} // namespace herald::transport::verbs
