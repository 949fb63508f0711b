#include "actors/protocols/recovery/failure_detector.hpp"

#include <fmt/core.h>

#include "actors/operations/receipt.hpp"

namespace herald::actors {
namespace {

/// A dead process's link ends by itself, after its last frames, which hanging up would drop. That
/// of a silent host takes far longer.
constexpr std::chrono::milliseconds grace{50};

} // namespace

failure_detector::failure_detector(const protocol_setup& setup)
    : protocol(setup), self_(setup.bulk.self.index), size_(setup.peers.job_size()) {}

void failure_detector::on_frame(link& from, const frame::header& header, frame::bytes /*payload*/) {
  const auto what = frame::type_of<type>(header);
  if (!peers_.is_rank(from.peer)) throw frame::violation("it posed as a rank of this job");
  if (what == type::greeting) {
    add_neighbour(from.peer.index);
    note_answer(from.peer.index, nullptr);
  } else if (what == type::failure) {
    on_failure_frame(from.peer.index, frame::number_of(header), frame::value_of(header));
  } else if (what == type::departure && frame::number_of(header) < size_) {
    if (!witnesses_.contains(from.peer.index))
      departed_.insert(static_cast<std::uint32_t>(frame::number_of(header)));
    spread_departures();
  } else {
    frame::reject();
  }
  confirm_failures();
}

// Neighbours.

void failure_detector::handle(const connect_neighbours& message) {
  choose_neighbours();
  connected_ = message.receipt;
  note_answer(self_, nullptr);
  confirm_failures();
}

/// A rank that has left in good order keeps its place. The next may have left too, and with no link
/// that could not be told from a failure.
void failure_detector::choose_neighbours() {
  for (std::uint64_t distance = 1; distance < size_; distance *= 2) {
    for (const std::uint64_t step : {std::uint64_t{1}, std::uint64_t{size_ - 1}}) {
      std::uint64_t rank = (self_ + distance * step) % size_;
      while (witnesses_.contains(static_cast<std::uint32_t>(rank))) rank = (rank + step) % size_;
      add_neighbour(static_cast<std::uint32_t>(rank));
    }
  }
}

void failure_detector::add_neighbour(std::uint32_t rank) {
  if (rank == self_ || witnesses_.contains(rank) || !neighbours_.insert(rank).second) return;
  if (const peer_failure* failure = channel_.failure_of({rank, 0}))
    return note_answer(rank, failure);
  if (departed_.contains(rank) && channel_.find({rank, 0}) == nullptr) return;
  unheard_.insert(rank);
  tell(rank, frame::make(type::greeting, 0, 0));
  for (const auto& [failed, witness] : witnesses_)
    tell(rank, frame::make(type::failure, failed, witness));
  for (const std::uint32_t each : departures_told_)
    tell(rank, frame::make(type::departure, each, 0));
}

/// A neighbour has greeted this rank, or else is lost.
void failure_detector::note_answer(std::uint32_t rank, const peer_failure* failure) {
  if (failure != nullptr && !witnesses_.contains(rank)) {
    if (failure->kind == outcome::peer_closed) departed_.insert(rank);
    if (failure->suggests_death() && !departed_.contains(rank)) spread(rank, self_);
    spread_departures();
  }
  unheard_.erase(rank);
  if (connected_ != nullptr && unheard_.empty())
    channel_.flush(*std::exchange(connected_, nullptr));
}

void failure_detector::tell(std::uint32_t neighbour, const frame::header& news) {
  const bool is_spared_a_call =
      departed_.contains(neighbour) && channel_.find({neighbour, 0}) == nullptr;
  if (!witnesses_.contains(neighbour) && !is_spared_a_call && channel_.listens_to({neighbour, 0}))
    channel_.send_control(channel_.to({neighbour, 0}), news, transport::urgency::urgent);
}

// Failures.

void failure_detector::on_peer_lost(const peer_lost& news, link* /*with*/) {
  if (neighbours_.contains(news.peer.index)) note_answer(news.peer.index, news.failure);
  if (news.failure->kind != outcome::peer_closed) unconfirmed_.push_back(news.failure);
  confirm_failures();
}

void failure_detector::on_failure_frame(std::uint32_t from, std::uint64_t rank,
                                        std::uint64_t witness) {
  if (std::max(rank, witness) >= size_) throw frame::violation("it told of an impossible failure");
  const auto failed = static_cast<std::uint32_t>(rank);
  // A rank that is cut off sees all others fail, and must not take them with it.
  if (witnesses_.contains(failed) || witnesses_.contains(from)) return;
  if (failed == self_) return accept_exclusion(static_cast<std::uint32_t>(witness));
  spread(failed, static_cast<std::uint32_t>(witness));
  if (!channel_.listens_to({failed, 0})) return;
  net_.connections.reported({failure_heard_of(failed)});
  // This also makes a link, or finds that none can be made.
  channel_.send_control(channel_.to({failed, 0}), frame::make(type::failure, failed, witness),
                        transport::urgency::urgent);
  suspects_.push_back({failed, shared().time.now() + grace});
  set_alarm(suspects_.front().until);
}

/// The others are about to hang up on this rank, which must not take that for their failure. It
/// passes the news on, since they will wait for it in agreements until they have heard.
void failure_detector::accept_exclusion(std::uint32_t witness) {
  if (std::exchange(is_excluded_, true)) return;
  net_.connections.excluded({});
  for (const std::uint32_t each : neighbours_)
    tell(each, frame::make(type::failure, self_, witness));
}

void failure_detector::spread(std::uint32_t rank, std::uint32_t witness) {
  witnesses_.emplace(rank, witness);
  for (const std::uint32_t each : neighbours_)
    tell(each, frame::make(type::failure, rank, witness));
  spread_departures();
  if (!neighbours_.contains(rank)) return;
  repair_at_ = std::min(repair_at_, shared().time.now() + grace);
  set_alarm(repair_at_);
}

/// Only those are passed on that can be next in line, or a job's end would cost its square.
void failure_detector::spread_departures() {
  for (const std::uint32_t rank : departed_) {
    const bool is_next_in_line =
        witnesses_.contains((rank + 1) % size_) || witnesses_.contains((rank + size_ - 1) % size_);
    if (!is_next_in_line || !departures_told_.insert(rank).second) continue;
    for (const std::uint32_t each : neighbours_) tell(each, frame::make(type::departure, rank, 0));
  }
}

/// All ranks must come to agree on who has failed, so one that is cut off from a neighbour has.
void failure_detector::on_alarm() {
  const time_point now = shared().time.now();
  for (; !suspects_.empty() && suspects_.front().until <= now; suspects_.pop_front())
    channel_.hang_up_on(failure_heard_of(suspects_.front().rank));
  if (!suspects_.empty()) set_alarm(suspects_.front().until);
  if (now < repair_at_) return set_alarm(repair_at_);
  repair_at_ = never;
  choose_neighbours();
  confirm_failures();
}

peer_failure failure_detector::failure_heard_of(std::uint32_t rank) const {
  return {outcome::peer_failed,
          {rank, 0},
          fmt::format("rank {} has found that it has failed", witnesses_.at(rank))};
}

/// A rank that could not be dialled may have left in good order, and only its neighbours can tell.
void failure_detector::confirm_failures() {
  std::erase_if(unconfirmed_, [&](const peer_failure* each) {
    const bool is_sure = each->peer.is_external() || neighbours_.empty()
                             ? each->suggests_death()
                             : witnesses_.contains(each->peer.index);
    if (is_sure) net_.connections.confirmed({each->peer});
    return is_sure;
  });
}

} // namespace herald::actors
