// How a link gets a carrier for its frames, at first and after a failure.

#include <fmt/core.h>

#include "transport/verbs/link.hpp"
#include "transport/verbs/message_queue_pair.hpp"

namespace herald::transport::verbs {
namespace {

/// An adapter answers within microseconds, but gives up only after seconds. So a rail gets this
/// long where there is another way.
constexpr std::chrono::seconds probe_patience(1);

} // namespace

void link::await() {
  is_awaited_ = true;
  if (stage_ == stage::in_use) context_.home().connected(peer_, {});
  if (pause_at_ && uses_datagrams_) context_.wake_at(peer_, *pause_at_);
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

/// This comes again if both sides have dialled, and after a pause.
void link::on(control_links::opened /*news*/) {
  if (stage_ >= stage::ending) return context_.control.hang_up(peer_);
  if (stage_ != stage::dialling) return;
  stage_ = stage::awaiting_ports;
  first_wish_ = own_wish();
  for (const rail& each : context_.rails) {
    context_.control.say(peer_, setup_message::port,
                         {context_.rails.size(), static_cast<std::uint64_t>(first_wish_)},
                         std::as_bytes(std::span(&our_ports_.emplace_back(each.address()), 1)));
  }
}

void link::on(const control_links::received& news) {
  if (stage_ >= stage::ending) return;
  switch (news.kind) {
    case setup_message::port:
      return on_port(news.fields<port_address>(), news.values[0],
                     static_cast<wish>(news.values[1]));
    case setup_message::cause:
      their_cause_ += news.payload;
      return expect(their_cause_.size() <= control_links::max_cause_bytes);
    case setup_message::frames:
      streamed_.append(news.payload);
      return expect(stage_ == stage::in_use);
    case setup_message::last_frame: return context_.control.say(peer_, setup_message::caught_up);
    case setup_message::caught_up:
      if (way_ == way::held_for_peer) set_way(way::carrier);
      return;
    case setup_message::ping:
      return context_.control.say(peer_, setup_message::pong,
                                  {static_cast<std::uint64_t>(own_wish())});
    case setup_message::pong: return on_pong(static_cast<wish>(news.values[0]));
    default: break;
  }
  expect(stage_ >= stage::connecting && news.kind <= setup_message::dropped);
  const std::string cause = std::exchange(their_cause_, {});
  if (news.values[0] != frames_slot) return copies_.hear(news, cause, is_leaving_);
  expect(news.kind != setup_message::recall);
  if (frames_.is_vacant() && news.kind == setup_message::numbers) offer_carrier();
  frames_.hear(news, cause);
}

void link::on(const departure& how) {
  if (their_cause_.empty()) return end(how);
  end({false, "its side of the link has failed, and says: " + their_cause_});
}

void link::on_port(const port_address& address, std::uint64_t count, wish theirs) {
  std::vector<port_address>& ports = rails_.their_ports;
  expect(stage_ == stage::awaiting_ports && ports.size() < count && count <= memory::max_adapters &&
         address.buffer_bytes > most_inline_bytes &&
         address.message_bytes >= address.buffer_bytes && address.window >= 2);
  ports.push_back(address);
  if (ports.size() != count) return;
  const host& home = context_.home();
  rails_.pairs = pair_rails(our_ports_, ports, home.name_of(context_.self) < home.name_of(peer_));
  if (rails_.pairs.empty()) return decline("no two of our ports are on one subnet");
  stage_ = stage::connecting;
  uses_datagrams_ = agree_on_datagrams(first_wish_, theirs);
  may_use_datagrams_ = std::min(first_wish_, theirs) != wish::no_datagrams;
  // They come first, so that this side has done its part for them before the link is in use.
  if (!context_.settings.answers_while_away) copies_.offer_all();
  offer_carrier();
}

void link::offer_carrier() try {
  if (is_leaving_) return frames_.drop({});
  const auto [ours, theirs] = rails_.pairs[attempts_ % rails_.pairs.size()];
  const port_address& to = rails_.their_ports[theirs];
  rail& home = context_.rails[ours];
  if (uses_datagrams_) {
    auto made = std::make_unique<datagram_endpoint>(context_, home.datagrams(), peer_);
    datagrams_ = made.get();
    is_busy_ = false;
    counted_frames_ = 0;
    counted_at_ = clock::now();
    frames_.offer(std::move(made), to);
  } else if (may_use_datagrams_ && !home.has_room_for_frames()) {
    return frames_.drop({}); // Other links have taken it since this side told its wish.
  } else {
    auto made = std::make_unique<message_queue_pair>(home, peer_, to);
    made->may_be_recalled = may_use_datagrams_;
    frames_.offer(std::move(made), to);
  }
  carrier_ = frames_.end()->frames();
} catch (const std::runtime_error& failure) {
  frames_.drop(failure.what());
}

/// The last rail gets all the time that its adapter takes, since the link would be declined.
void link::advance_frames() {
  if (datagrams_ != nullptr && datagrams_->has_peer_left())
    return end({true, "it has closed the link"});
  if (datagrams_ != nullptr) advance_datagrams();
  if (frames_.is_ready_on_both_sides() && frames_.end()->pair().is_recalled()) frames_.drop({});
  frames_.advance(stage_ == stage::in_use, own_wish());
  if (has_other_way() && !uses_datagrams_ && frames_.has_probed_for(probe_patience)) {
    frames_.drop(
        fmt::format("its adapter does not answer {}", frames_.end()->pair().home().where().name()));
    frames_.advance(stage_ == stage::in_use, own_wish());
  }
  if (frames_.is_ending() && way_ != way::control_link && way_ != way::none) set_way(way::none);
  const bool used_datagrams = uses_datagrams_;
  if (frames_.is_over()) recover();
  if (stage_ >= stage::ending) return;

  if (frames_.is_vacant() && !is_leaving_) {
    const bool is_new_way =
        frames_.failures() < rails_.pairs.size() || uses_datagrams_ != used_datagrams;
    if (!is_new_way && clock::now() < frames_.retry_at())
      return context_.wake_at(peer_, frames_.retry_at());
    offer_carrier();
    if (frames_.is_ending()) frames_.advance(stage_ == stage::in_use, own_wish());
  } else if (frames_.is_ready_on_both_sides() && stage_ == stage::connecting) {
    set_way(way::carrier);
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
  if (frames_.is_rail_to_blame()) ++attempts_;
  uses_datagrams_ = agree_on_datagrams(frames_.own_last_words().next, theirs.next);
  const bool is_in_use = stage_ == stage::in_use;
  if (!is_in_use && attempts_ == rails_.pairs.size()) return decline(cause);
  if (way_ != way::control_link && !cause.empty()) {
    context_.home().warn_once(
        fmt::format("the link to peer {} {}: {}", peer_.index,
                    is_in_use ? "has lost its rail, and goes on over tcp until one works"
                              : "passes over a rail",
                    cause));
  }
  if (is_in_use && carrier_ != nullptr) {
    carrier_->for_each_frame_from(theirs.delivered, [&](std::span<const std::byte> frame) {
      context_.meters->resent_frames.add();
      stream(frame);
    });
  }
  forget_carrier();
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
  forget_carrier();
  frames_.discard();
  copies_.discard();
  context_.home().declined(peer_, cause);
}

} // namespace herald::transport::verbs
