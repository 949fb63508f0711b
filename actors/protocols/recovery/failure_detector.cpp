#include "actors/protocols/recovery/failure_detector.hpp"

#include <fmt/core.h>

#include "actors/operations/receipt.hpp"

namespace herald::actors {
namespace {

/// A dead process's link ends by itself, after its last frames, which hanging up would drop. That
/// of a silent host takes far longer.
constexpr std::chrono::milliseconds grace{50};

} // namespace

failure_detector::failure_detector(const protocol_setup& setup, const recovery_ports& ports,
                                   revoked_set& revoked)
    : protocol(setup),
      ports_(ports),
      revoked_(revoked),
      self_(setup.bulk.self.index),
      size_(setup.peers.job_size()) {}

void failure_detector::on_frame(link& from, const frame::header& header, frame::bytes /*payload*/) {
  const auto what = frame::type_of<type>(header);
  if (what == type::revocation) return handle(revoke_context{frame::number_of(header), nullptr});
  if (!peers_.is_rank(from.peer)) throw frame::violation("it posed as a rank of this job");
  if (what == type::greeting) {
    add_neighbour(from.peer.index);
    note_answer(from.peer.index, nullptr);
  } else if (what == type::failure) {
    on_failure_frame(from.peer.index, frame::number_of(header), frame::value_of(header));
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
  unheard_.insert(rank);
  tell(rank, frame::make(type::greeting, 0, 0));
  for (const auto& [failed, witness] : witnesses_)
    tell(rank, frame::make(type::failure, failed, witness));
  for (const std::uint64_t each : revocations_) tell(rank, frame::make(type::revocation, each, 0));
}

/// A neighbour has greeted this rank, or else is lost.
void failure_detector::note_answer(std::uint32_t rank, const peer_failure* failure) {
  unheard_.erase(rank);
  if (failure != nullptr && failure->suggests_death() && !witnesses_.contains(rank))
    spread(rank, self_);
  if (connected_ != nullptr && unheard_.empty())
    channel_.flush(*std::exchange(connected_, nullptr));
}

void failure_detector::tell(std::uint32_t neighbour, const frame::header& news) {
  if (!witnesses_.contains(neighbour) && channel_.listens_to({neighbour, 0}))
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
  if (from == rank || rank == self_ || std::max(rank, witness) >= size_)
    throw frame::violation("it told of an impossible failure");
  const auto failed = static_cast<std::uint32_t>(rank);
  // A rank that is cut off sees all others fail, and must not take them with it.
  if (witnesses_.contains(failed) || witnesses_.contains(from)) return;
  spread(failed, static_cast<std::uint32_t>(witness));
  if (!channel_.listens_to({failed, 0})) return;
  net_.connections.reported({failure_heard_of(failed)});
  // Any frame will do to make a link, or to find that none can be made.
  channel_.send_control(channel_.to({failed, 0}), frame::make(type::greeting, 0, 0),
                        transport::urgency::relaxed);
  suspects_.push_back({failed, shared().time.now() + grace});
  set_alarm(suspects_.front().until);
}

void failure_detector::spread(std::uint32_t rank, std::uint32_t witness) {
  witnesses_.emplace(rank, witness);
  for (const std::uint32_t each : neighbours_)
    tell(each, frame::make(type::failure, rank, witness));
  if (neighbours_.contains(rank)) choose_neighbours();
}

/// All ranks must come to agree on who has failed, so one that is cut off from a neighbour has.
void failure_detector::on_alarm() {
  const time_point now = shared().time.now();
  for (; !suspects_.empty() && suspects_.front().until <= now; suspects_.pop_front())
    channel_.hang_up_on(failure_heard_of(suspects_.front().rank));
  if (!suspects_.empty()) set_alarm(suspects_.front().until);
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

// Revocations.

/// The whole job hears of it, members or not. So it needs no links of its own, and gets past any
/// member that has died, or has freed the communicator, or is yet to make it.
void failure_detector::handle(const revoke_context& message) {
  const std::uint64_t context = message.context;
  const auto tell_handlers = [&] {
    for (const port<context_revoked>& each : ports_.subscribers) send(each, {context});
  };
  // They pass the set by until they have heard of one, and callers may see it at once.
  if (revoked_.empty()) tell_handlers();
  const bool is_new = revoked_.add(context);
  if (is_new) tell_handlers();
  if (is_new && context != self_context) { // Each rank has its own by that number.
    const frame::header news = frame::make(type::revocation, context, 0);
    choose_neighbours();
    revocations_.push_back(context);
    for (const std::uint32_t each : neighbours_) tell(each, news);
    for (const peer_id each : peers_.senders_on(context).externals)
      channel_.send_control(channel_.to(each), news, transport::urgency::urgent);
    confirm_failures();
  }
  if (message.receipt != nullptr) receipt::complete(*message.receipt);
}

} // namespace herald::actors
