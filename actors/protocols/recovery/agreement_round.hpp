#pragma once

#include <functional>
#include <optional>

#include "actors/protocols/recovery/agreement_message.hpp"

namespace herald::actors {

/// One member's part in one agreement, which outlasts any number of deaths.
///
/// The members take turns to coordinate a ballot. The coordinator gathers an estimate from
/// everybody that it has not lost, proposes a verdict, and decides once all of those have accepted
/// it. A member moves on when it loses the coordinator, or hears of a later ballot, and then
/// accepts nothing from an earlier one. A coordinator must propose the latest verdict that any
/// member has accepted, if there is one. So whatever was decided, even by a rank that has died
/// since, is decided again.
///
/// Questions go down a binomial tree whose root is the coordinator, and the answers are added up on
/// their way back. A member that loses a child asks that one's children instead, and one that loses
/// its parent answers to the next above. It may be the member itself that is cut off, so the
/// coordinator asks for itself each one that is reported missing.
///
/// There are no timers: the kernel tells of each loss. Without one, this is a single ballot.
class agreement_round {
public:
  struct surroundings {
    std::function<void(int rank, const agreement_message&)> send;
    std::function<bool(int rank)> is_lost;
  };

  /// `self` gives the sender, the context and the serial of all that this member sends.
  agreement_round(const agreement_message::head& self, int size, verdict own, surroundings world);

  void open() { enter(0); }
  void on_message(const agreement_message& heard);
  void on_loss();

  /// A member has decided, and has freed the communicator since. All who took part had accepted the
  /// verdict by then, so it counts as lost. If this member has accepted none, it was left out.
  void on_gone(int rank);

  /// Ends this member's part without a word, as its death would.
  void withdraw();

  /// Once there is one, this has passed it on to all who may be waiting for this member.
  const std::optional<verdict>& decision() const { return decision_; }

  /// Then `decision` says only that, and is not what the others have decided.
  bool is_left_out() const { return is_left_out_; }

private:
  /// One of a ballot's two questions. Its answers may come before it has been asked here.
  struct question {
    std::set<int> answered;
    std::set<int> missing; ///< The members below this one that have not answered, and are lost.
    std::set<int> askers;
    std::set<int> told;
  };

  bool is_lost(int rank) const { return gone_.contains(rank) || world_.is_lost(rank); }
  int coordinator() const {
    return static_cast<int>(self_.ballot % static_cast<std::uint64_t>(size_));
  }
  int place_of(int rank) const { return (rank - coordinator() + size_) % size_; }
  int rank_at(int place) const { return (place + coordinator()) % size_; }
  int parent() const;
  question& current() { return is_proposed_ ? acceptances_ : estimates_; }

  void enter(std::uint64_t ballot);
  void count_estimate(std::uint64_t accepted, const verdict& value);
  void accept(const verdict& proposal);
  void ask_children_of(int rank);
  bool ask(int rank);
  void advance();
  void answer();
  void decide(const verdict& value);
  void send(int rank, agreement_message::kind what, const verdict& value = {});

  agreement_message::head self_; ///< Also holds this member's ballot, and that of its estimate.
  const int size_;
  const surroundings world_;
  verdict estimate_;
  std::set<int> owed_; ///< Those who may be waiting for this member.
  std::set<int> gone_;
  std::optional<verdict> decision_;
  bool is_left_out_ = false;

  // Of this ballot.
  question estimates_;
  question acceptances_;
  bool is_proposed_ = false;
  std::set<int> awaited_;
  verdict tally_;
  std::uint64_t tally_accepted_ = 0;
};

} // namespace herald::actors
