#include "actors/protocols/recovery/agreement_round.hpp"

namespace herald::actors {

agreement_round::agreement_round(const agreement_message::head& self, int size, verdict own,
                                 surroundings world)
    : self_(self), size_(size), world_(std::move(world)), estimate_(std::move(own)) {}

void agreement_round::enter(std::uint64_t ballot) {
  for (self_.ballot = ballot; coordinator() != self_.sender && world_.is_lost(coordinator());)
    ++self_.ballot;
  stage_ = coordinator() == self_.sender ? stage::gathering : stage::following;
  if (stage_ == stage::following)
    return send(coordinator(), agreement_message::kind::estimate, estimate_);
  tally_ = estimate_;
  tally_accepted_ = self_.accepted;
  // Members come unasked. But one may have decided, or have ended with no link to tell of that.
  ask_all(agreement_message::kind::call, {});
}

void agreement_round::on_message(const agreement_message& heard) {
  const agreement_message::head& about = heard.about;
  if (decision_) return;
  if (about.what == agreement_message::kind::decision) {
    owed_.erase(about.sender);
    return decide(heard.value);
  }
  if (world_.is_lost(about.sender)) return;
  owed_.insert(about.sender);
  if (about.ballot > self_.ballot) enter(about.ballot);
  if (about.ballot != self_.ballot || decision_) return;
  if (about.what == agreement_message::kind::proposal) {
    accept(heard.value);
    return send(about.sender, agreement_message::kind::acceptance);
  }
  const stage wanted =
      about.what == agreement_message::kind::estimate ? stage::gathering : stage::proposing;
  if (about.what == agreement_message::kind::call || stage_ != wanted ||
      awaited_.erase(about.sender) == 0)
    return;
  if (stage_ == stage::gathering) count_estimate(about.accepted, heard.value);
  advance();
}

void agreement_round::on_loss() {
  if (decision_) return;
  if (stage_ == stage::following) {
    if (world_.is_lost(coordinator())) enter(self_.ballot + 1);
    return;
  }
  std::erase_if(awaited_, world_.is_lost);
  advance();
}

void agreement_round::count_estimate(std::uint64_t accepted, const verdict& value) {
  if (accepted > tally_accepted_) {
    tally_ = value;
    tally_accepted_ = accepted;
  } else if (tally_accepted_ == 0) {
    tally_.add(value);
  }
}

void agreement_round::accept(const verdict& proposal) {
  estimate_ = proposal;
  self_.accepted = self_.ballot + 1;
}

void agreement_round::ask_all(agreement_message::kind what, const verdict& value) {
  awaited_.clear();
  for (int rank = 0; rank < size_; ++rank) {
    if (rank == self_.sender || world_.is_lost(rank)) continue;
    awaited_.insert(rank);
    owed_.insert(rank);
    send(rank, what, value);
  }
  advance();
}

void agreement_round::advance() {
  if (!awaited_.empty()) return;
  if (stage_ == stage::proposing) return decide(estimate_);
  for (int rank = 0; rank < size_ && tally_accepted_ == 0; ++rank) {
    if (rank != self_.sender && world_.is_lost(rank)) tally_.failed.insert(rank);
  }
  accept(tally_);
  stage_ = stage::proposing;
  ask_all(agreement_message::kind::proposal, estimate_);
}

void agreement_round::decide(const verdict& value) {
  decision_ = value;
  for (const int rank : owed_) {
    if (!world_.is_lost(rank)) send(rank, agreement_message::kind::decision, value);
  }
}

void agreement_round::send(int rank, agreement_message::kind what, const verdict& value) const {
  agreement_message said{self_, value};
  said.about.what = what;
  world_.send(rank, said);
}

} // namespace herald::actors
