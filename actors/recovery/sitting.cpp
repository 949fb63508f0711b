#include "actors/recovery/sitting.hpp"

namespace herald::actors {

sitting::sitting(const motion::head& self, int size, verdict own, surroundings world)
    : self_(self), size_(size), world_(std::move(world)), estimate_(std::move(own)) {}

void sitting::enter(std::uint64_t ballot) {
  for (self_.ballot = ballot; chair() != self_.sender && world_.is_lost(chair());) ++self_.ballot;
  stage_ = chair() == self_.sender ? stage::gathering : stage::following;
  if (stage_ == stage::following) return send(chair(), motion::kind::estimate, estimate_);
  tally_ = estimate_;
  tally_accepted_ = self_.accepted;
  // Members come unasked. But one may have decided, or have ended with no link to tell of that.
  ask_all(motion::kind::call, {});
}

void sitting::on_motion(const motion& heard) {
  const motion::head& about = heard.about;
  if (decision_) return;
  if (about.what == motion::kind::decision) {
    owed_.erase(about.sender);
    return decide(heard.value);
  }
  if (world_.is_lost(about.sender)) return;
  owed_.insert(about.sender);
  if (about.ballot > self_.ballot) enter(about.ballot);
  if (about.ballot != self_.ballot || decision_) return;
  if (about.what == motion::kind::proposal) {
    accept(heard.value);
    return send(about.sender, motion::kind::acceptance);
  }
  const stage wanted = about.what == motion::kind::estimate ? stage::gathering : stage::proposing;
  if (about.what == motion::kind::call || stage_ != wanted || awaited_.erase(about.sender) == 0)
    return;
  if (stage_ == stage::gathering) count_estimate(about.accepted, heard.value);
  advance();
}

void sitting::on_loss() {
  if (decision_) return;
  if (stage_ == stage::following) {
    if (world_.is_lost(chair())) enter(self_.ballot + 1);
    return;
  }
  std::erase_if(awaited_, world_.is_lost);
  advance();
}

void sitting::count_estimate(std::uint64_t accepted, const verdict& value) {
  if (accepted > tally_accepted_) {
    tally_ = value;
    tally_accepted_ = accepted;
  } else if (tally_accepted_ == 0) {
    tally_.add(value);
  }
}

void sitting::accept(const verdict& proposal) {
  estimate_ = proposal;
  self_.accepted = self_.ballot + 1;
}

void sitting::ask_all(motion::kind what, const verdict& value) {
  awaited_.clear();
  for (int rank = 0; rank < size_; ++rank) {
    if (rank == self_.sender || world_.is_lost(rank)) continue;
    awaited_.insert(rank);
    owed_.insert(rank);
    send(rank, what, value);
  }
  advance();
}

void sitting::advance() {
  if (!awaited_.empty()) return;
  if (stage_ == stage::proposing) return decide(estimate_);
  for (int rank = 0; rank < size_ && tally_accepted_ == 0; ++rank) {
    if (rank != self_.sender && world_.is_lost(rank)) tally_.failed.insert(rank);
  }
  accept(tally_);
  stage_ = stage::proposing;
  ask_all(motion::kind::proposal, estimate_);
}

void sitting::decide(const verdict& value) {
  decision_ = value;
  for (const int rank : owed_) {
    if (!world_.is_lost(rank)) send(rank, motion::kind::decision, value);
  }
}

void sitting::send(int rank, motion::kind what, const verdict& value) const {
  motion said{self_, value};
  said.about.what = what;
  world_.send(rank, said);
}

} // namespace herald::actors
