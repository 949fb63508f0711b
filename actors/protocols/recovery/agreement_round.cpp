#include "actors/protocols/recovery/agreement_round.hpp"

namespace herald::actors {

agreement_round::agreement_round(const agreement_message::head& self, int size, verdict own,
                                 surroundings world)
    : self_(self), size_(size), world_(std::move(world)), estimate_(std::move(own)) {}

void agreement_round::enter(std::uint64_t ballot) {
  for (self_.ballot = ballot; coordinator() != self_.sender && is_lost(coordinator());)
    ++self_.ballot;
  estimates_ = acceptances_ = {};
  is_proposed_ = false;
  awaited_.clear();
  tally_ = estimate_;
  tally_accepted_ = self_.accepted;
  // Members answer unasked. But one may have decided, or have ended with no link to tell of that.
  ask_children_of(self_.sender);
  advance();
}

void agreement_round::on_message(const agreement_message& heard) {
  using kind = agreement_message::kind;
  const agreement_message::head& about = heard.about;
  if (decision_) return;
  if (about.what == kind::decision) {
    owed_.erase(about.sender);
    return decide(heard.value);
  }
  if (is_lost(about.sender)) return;
  owed_.insert(about.sender);
  if (about.ballot > self_.ballot) enter(about.ballot);
  if (about.ballot != self_.ballot || decision_) return;

  question& asked = about.what <= kind::estimate ? estimates_ : acceptances_;
  if (about.what == kind::call || about.what == kind::proposal) {
    asked.askers.insert(about.sender);
    if (about.what == kind::proposal && !is_proposed_) accept(heard.value);
  } else {
    asked.answered.insert(about.sender);
    for (const int rank : heard.missing) {
      if (rank >= 0 && rank < size_ && rank != self_.sender) asked.missing.insert(rank);
    }
    if (&asked == &current()) awaited_.erase(about.sender);
    if (about.what == kind::estimate) count_estimate(about.accepted, heard.value);
  }
  advance();
}

void agreement_round::on_gone(int rank) {
  if (decision_) return;
  gone_.insert(rank);
  if (self_.accepted != 0) return on_loss();
  withdraw();
  for (const int each : owed_) {
    if (!is_lost(each)) send(each, agreement_message::kind::gone);
  }
}

void agreement_round::withdraw() {
  if (decision_) return;
  is_left_out_ = true;
  decision_ = verdict{.failed = {self_.sender}};
}

void agreement_round::on_loss() {
  if (decision_) return;
  if (coordinator() != self_.sender && is_lost(coordinator())) return enter(self_.ballot + 1);
  for (const int rank : std::set(awaited_)) {
    if (!is_lost(rank)) continue;
    awaited_.erase(rank);
    current().missing.insert(rank);
    ask_children_of(rank);
  }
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
  is_proposed_ = true;
  awaited_.clear();
  ask_children_of(self_.sender);
}

// The tree. A place's parent is the place without its lowest bit.

int agreement_round::parent() const {
  int place = place_of(self_.sender);
  do {
    place &= place - 1;
  } while (place != 0 && is_lost(rank_at(place)));
  return rank_at(place);
}

void agreement_round::ask_children_of(int rank) {
  const int place = place_of(rank);
  const int reach = std::min(place != 0 ? place & -place : size_, size_ - place);
  for (std::int64_t distance = 1; distance < reach; distance *= 2) {
    const int child = rank_at(place + static_cast<int>(distance));
    if (!ask(child)) ask_children_of(child);
  }
}

/// Returns false if that member is missing.
bool agreement_round::ask(int rank) {
  if (current().answered.contains(rank) || awaited_.contains(rank)) return true;
  if (is_lost(rank)) {
    current().missing.insert(rank);
    return false;
  }
  awaited_.insert(rank);
  is_proposed_ ? send(rank, agreement_message::kind::proposal, estimate_)
               : send(rank, agreement_message::kind::call);
  return true;
}

void agreement_round::advance() {
  if (!awaited_.empty()) return;
  std::erase_if(current().missing, [&](int rank) { return current().answered.contains(rank); });
  if (coordinator() != self_.sender) return answer();
  for (const int rank : current().missing) ask(rank);
  if (!awaited_.empty()) return;
  if (is_proposed_) return decide(estimate_);
  if (tally_accepted_ == 0)
    tally_.failed.insert(estimates_.missing.begin(), estimates_.missing.end());
  accept(tally_);
  advance();
}

void agreement_round::answer() {
  agreement_message said{self_, is_proposed_ ? verdict{} : tally_, current().missing};
  said.about.what =
      is_proposed_ ? agreement_message::kind::acceptance : agreement_message::kind::estimate;
  said.about.accepted = tally_accepted_;
  current().askers.insert(parent());
  for (const int rank : current().askers) {
    if (is_lost(rank) || !current().told.insert(rank).second) continue;
    owed_.insert(rank);
    world_.send(rank, said);
  }
}

void agreement_round::decide(const verdict& value) {
  decision_ = value;
  for (const int rank : owed_) {
    if (!is_lost(rank)) send(rank, agreement_message::kind::decision, value);
  }
}

void agreement_round::send(int rank, agreement_message::kind what, const verdict& value) {
  agreement_message said{self_, value};
  said.about.what = what;
  owed_.insert(rank);
  world_.send(rank, said);
}

} // namespace herald::actors
