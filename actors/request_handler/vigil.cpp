#include "actors/request_handler/vigil.hpp"

#include <fmt/core.h>

namespace herald::actors {
namespace {

using transport::urgency;

/// A dead process's link ends by itself, after its last frames, which hanging up would drop. That
/// of a silent host takes far longer.
constexpr std::chrono::milliseconds grace{50};

} // namespace

void vigil::muster(operation& receipt) {
  muster_ = &receipt;
  choose_neighbours();
  settle_muster();
}

/// A rank that has left in good order keeps its place. The next may have left too, and with no link
/// that could not be told from a failure.
void vigil::choose_neighbours() {
  for (std::uint64_t distance = 1; distance < size_; distance *= 2) {
    for (const std::uint64_t step : {std::uint64_t{1}, std::uint64_t{size_ - 1}}) {
      std::uint64_t rank = (self_ + distance * step) % size_;
      while (witnesses_.contains(static_cast<std::uint32_t>(rank))) rank = (rank + step) % size_;
      befriend(static_cast<std::uint32_t>(rank));
    }
  }
}

void vigil::befriend(std::uint32_t rank) {
  if (rank == self_ || witnesses_.contains(rank) || !neighbours_.insert(rank).second) return;
  if (const peer_failure* failure = out_.failure_of({rank, 0})) return on_peer_lost(*failure);
  unheard_.insert(rank);
  out_.send_control({rank, 0}, wire::control_header(wire::kind::greeting, 0, 0), urgency::urgent);
  for (const auto& [failed, witness] : witnesses_) tell(rank, failed, witness);
  for (const wire::frame_header& each : news_) out_.send_control({rank, 0}, each, urgency::urgent);
}

void vigil::tell_all(const wire::frame_header& news) {
  choose_neighbours();
  news_.push_back(news);
  for (const std::uint32_t each : neighbours_) {
    if (!is_gone(each)) out_.send_control({each, 0}, news, urgency::urgent);
  }
}

void vigil::on_greeting(peer_id from) {
  befriend(rank_of(from));
  unheard_.erase(from.index);
  settle_muster();
}

void vigil::settle_muster() {
  if (muster_ != nullptr && unheard_.empty()) out_.flush(*std::exchange(muster_, nullptr));
}

void vigil::on_peer_lost(const peer_failure& failure) {
  const std::uint32_t rank = failure.peer.index;
  if (!neighbours_.contains(rank)) return;
  unheard_.erase(rank);
  if (failure.suggests_death() && !witnesses_.contains(rank)) spread(rank, self_);
  settle_muster();
}

void vigil::on_obituary(peer_id from, std::uint64_t rank, std::uint64_t witness) {
  if (rank_of(from) == rank || rank == self_ || std::max(rank, witness) >= size_)
    throw wire::violation("it told of an impossible failure");
  const auto failed = static_cast<std::uint32_t>(rank);
  // A rank that is cut off sees all others fail, and must not take them with it.
  if (witnesses_.contains(failed) || witnesses_.contains(from.index)) return;
  spread(failed, static_cast<std::uint32_t>(witness));
  if (is_gone(failed)) return;
  // Any frame will do to make a link, or to find that none can be made.
  out_.send_control({failed, 0}, wire::control_header(wire::kind::greeting, 0, 0),
                    urgency::relaxed);
  suspects_.push_back({failed, time_.now() + grace});
  if (suspects_.size() == 1) alarms_.set_deadline(timer_, suspects_.front().until);
}

void vigil::spread(std::uint32_t rank, std::uint32_t witness) {
  witnesses_.emplace(rank, witness);
  for (const std::uint32_t each : neighbours_) tell(each, rank, witness);
  if (neighbours_.contains(rank)) choose_neighbours();
}

void vigil::tell(std::uint32_t neighbour, std::uint32_t rank, std::uint32_t witness) {
  if (witnesses_.contains(neighbour) || is_gone(neighbour)) return;
  out_.send_control({neighbour, 0}, wire::control_header(wire::kind::obituary, rank, witness),
                    urgency::urgent);
}

/// All ranks must come to agree on who has failed, so one that is cut off from a neighbour has.
bool vigil::on_alarm(const operation& late) {
  if (&late != &timer_) return false;
  for (; !suspects_.empty() && suspects_.front().until <= time_.now(); suspects_.pop_front())
    out_.hang_up_on(explain({outcome::peer_failed, {suspects_.front().rank, 0}, {}}));
  if (!suspects_.empty()) alarms_.set_deadline(timer_, suspects_.front().until);
  return true;
}

bool vigil::confirms(const peer_failure& failure) const {
  if (failure.peer.is_foreign() || neighbours_.empty()) return failure.suggests_death();
  return witnesses_.contains(failure.peer.index);
}

peer_failure vigil::explain(const peer_failure& failure) const {
  const auto found = witnesses_.find(failure.peer.index);
  if (found == witnesses_.end() || failure.kind == outcome::peer_closed) return failure;
  return {outcome::peer_failed, failure.peer,
          fmt::format("rank {} has found that it has failed", found->second)};
}

std::uint32_t vigil::rank_of(peer_id sender) const {
  if (sender.index >= size_) throw wire::violation("it posed as a rank of this job");
  return sender.index;
}

bool vigil::is_gone(std::uint32_t rank) const {
  return !out_.listens_to({rank, 0});
}

} // namespace herald::actors
