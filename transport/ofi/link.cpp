#include "transport/ofi/link.hpp"

#include <fmt/core.h>

namespace herald::transport::ofi {
namespace {

constexpr std::size_t most_name_bytes = 256;

/// A message may need both sides' processors, and a peer may be computing. So the time that it may
/// take is counted in answers to pings.
constexpr std::chrono::milliseconds ping_pause(100);
constexpr unsigned pongs_of_a_dead_fabric = 80;

/// Some providers never complete an operation whose peer has gone.
constexpr std::chrono::seconds patience_with_copies(1);

} // namespace

// Setting up.

void link::await() {
  is_awaited_ = true;
  if (stage_ == stage::in_use) context_.home.connected(peer_, {});
}

/// This comes twice if both sides have dialled.
void link::on(control_links::opened /*news*/) {
  if (!is_open()) return context_.control.hang_up(peer_);
  if (stage_ != stage::dialling) return;
  stage_ = stage::probing;
  ping_at_ = clock::now() + ping_pause;
  const std::string& name = context_.fabric.name();
  context_.control.say(peer_, control_message::name, {reader_.token(), name.size()},
                       std::as_bytes(std::span(name)));
}

void link::on(const control_links::received& news) {
  if (!is_open()) return;
  switch (news.kind) {
    case control_message::cause:
      their_cause_ += news.payload;
      return expect(their_cause_.size() <= control_links::max_cause_bytes);
    case control_message::name:
      their_name_ += news.payload;
      expect(!address_ && their_name_.size() <= most_name_bytes);
      if (their_name_.size() == news.values[1])
        address_ = context_.fabric.add_peer(std::exchange(their_name_, {}));
      if (address_) writer_.connect(*address_, static_cast<std::uint32_t>(news.values[0]));
      return;
    case control_message::ping: return context_.control.say(peer_, control_message::pong);
    case control_message::pong:
      ++pongs_;
      ping_at_ = clock::now() + ping_pause;
      return;
    case control_message::verdict: their_verdict_ = news.values[0] != 0; return decide();
    case control_message::goodbye: has_peer_left_ = true; [[fallthrough]];
    case control_message::count:
      expected_ = static_cast<std::uint32_t>(news.values[0]);
      if (news.values[1] != 0)
        context_.control.say(peer_, control_message::count, {writer_.written()});
      return;
    default: expect(false);
  }
}

void link::on(const departure& how) {
  has_peer_hung_up_ = true;
  if (their_cause_.empty()) return end(how);
  end({false, "its side of the link has failed, and says: " + their_cause_});
}

void link::probe() {
  context_.watch.note_traffic(); // A provider may be making a connection of its own.
  if (address_ && !has_sent_probe_ && !has_failed()) has_sent_probe_ = writer_.send_probe();
  const bool works = has_sent_probe_ && reader_.has_got_probe() && !has_failed();
  if (verdict_ ||
      !(works || has_failed() || their_verdict_ == false || has_pinged_for(pongs_of_a_dead_fabric)))
    return;
  verdict_ = works;
  context_.control.say(peer_, control_message::verdict, {works ? 1U : 0U});
  decide();
}

/// Otherwise it goes on with that.
bool link::has_pinged_for(unsigned pongs) {
  if (pongs_ >= pongs) return true;
  if (ping_at_ && clock::now() < *ping_at_) {
    context_.wake_by(*ping_at_);
  } else if (std::exchange(ping_at_, std::nullopt)) {
    context_.control.say(peer_, control_message::ping);
  }
  return false;
}

/// The peer comes to the same end.
void link::decide() {
  if (!verdict_ || !their_verdict_ || stage_ != stage::probing) return;
  if (*verdict_ && *their_verdict_) {
    stage_ = stage::in_use;
    return is_awaited_ ? context_.home.connected(peer_, {}) : context_.home.called_by(peer_);
  }
  stage_ = stage::declined;
  reader_.mute();
  context_.control.hang_up(peer_);
  context_.home.declined(peer_, has_failed()
                                    ? fault_
                                    : fmt::format("no message gets through on {}",
                                                  context_.fabric.info().domain_attr->name));
}

// Frames.

post_result link::write(const frame_header& header, const memory::buffer& payload,
                        std::size_t offset, urgency level) try {
  if (stage_ != stage::in_use || has_failed() || is_leaving_) [[unlikely]]
    return {};
  return writer_.write(header, payload, offset, level);
} catch (const std::runtime_error& failure) {
  fail(failure.what());
  return {};
}

bool link::start_copy(const remote_copy& work) {
  if (stage_ != stage::in_use || is_leaving_) return false;
  copies_.add(work);
  return true;
}

// Ending.

void link::fail(const std::string& cause) {
  if (has_failed()) return;
  fault_ = cause;
  pongs_ = 0;
  context_.home.request_poll();
}

void link::audit() {
  if (stage_ == stage::in_use)
    context_.control.say(peer_, control_message::count, {writer_.written(), 1});
}

/// The first pong after a fault may be older than that.
void link::check_health() {
  if (expected_ &&
      (is_leaving_ || static_cast<std::int32_t>(reader_.delivered() - *expected_) >= 0)) {
    expected_.reset();
    if (has_peer_left_) return end({true, "it has closed the link"});
  }
  if (!has_failed() &&
      (std::exchange(delivered_when_checked_, reader_.delivered()) != reader_.delivered() ||
       !expected_))
    pongs_ = 0;
  if (expected_ && has_pinged_for(pongs_of_a_dead_fabric)) fail("libfabric has lost a message");
  if (!has_failed() || !has_pinged_for(2)) return;
  context_.control.tell_cause(peer_, fault_);
  end({false, fault_});
}

void link::leave(bool is_owed) {
  if (std::exchange(is_leaving_, true)) return;
  is_owed_ = is_owed;
  ending_.reset();
  reader_.mute();
  if (stage_ == stage::declined) stage_ = stage::ended;
  if (stage_ != stage::in_use || writer_.written() == 0) return end({});
  copies_.stop();
  context_.control.say(peer_, control_message::goodbye, {writer_.written()});
}

void link::end(departure how) {
  if (!is_open()) return;
  stage_ = stage::ending;
  if (!is_leaving_) ending_ = std::move(how);
  ends_at_ = context_.times_emptied + 2;
  abandon_at_ = clock::now() + patience_with_copies;
  context_.control.hang_up(peer_);
  copies_.stop();
}

/// Returns true while there is more to do. A living peer could still answer a read, unless
/// forgetting it ends the provider's connection, as it does in rxm.
bool link::finish_ending() {
  if (ending_ && context_.times_emptied < ends_at_) {
    context_.home.request_poll();
    return true;
  }
  reader_.mute();
  if (ending_) context_.home.lose(peer_, *std::exchange(ending_, std::nullopt));
  if (!copies_.is_empty()) {
    if (!has_peer_hung_up_ && !context_.fabric.provider().ends_with("ofi_rxm")) return true;
    if (clock::now() < abandon_at_) {
      context_.wake_by(abandon_at_);
      return true;
    }
    context_.fabric.remove_peer(*address_);
    copies_.abandon();
  }
  stage_ = stage::ended;
  return false;
}

bool link::advance() {
  bool has_more = false;
  try {
    for (; !inbox_.empty(); inbox_.pop_front())
      std::visit([&](const auto& news) { on(news); }, inbox_.front());
    if (stage_ == stage::probing) probe();
    if (stage_ == stage::in_use && !has_failed()) {
      writer_.flush();
      has_more = copies_.advance(*address_) || holds_frames();
    }
  } catch (const broken_protocol& failure) {
    inbox_.clear();
    context_.control.tell_cause(peer_, failure.what());
    end({false, failure.what()});
  } catch (const std::runtime_error& failure) {
    fail(failure.what());
  }
  if (stage_ == stage::in_use) check_health();
  if (stage_ == stage::ending) return finish_ending();
  return is_open() &&
         (has_more || stage_ == stage::probing || is_leaving_ || expected_ || has_failed());
}

} // namespace herald::transport::ofi
