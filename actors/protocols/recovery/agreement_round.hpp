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

  /// Once there is one, this has passed it on to all who may be waiting for this member.
  const std::optional<verdict>& decision() const { return decision_; }

private:
  enum class stage { following, gathering, proposing };

  int coordinator() const {
    return static_cast<int>(self_.ballot % static_cast<std::uint64_t>(size_));
  }
  void enter(std::uint64_t ballot);
  void count_estimate(std::uint64_t accepted, const verdict& value);
  void accept(const verdict& proposal);
  void ask_all(agreement_message::kind what, const verdict& value);
  void advance();
  void decide(const verdict& value);
  void send(int rank, agreement_message::kind what, const verdict& value = {}) const;

  agreement_message::head self_; ///< Also holds this member's ballot, and that of its estimate.
  const int size_;
  const surroundings world_;
  verdict estimate_;
  std::set<int> owed_; ///< Those who may be waiting for this member.
  std::optional<verdict> decision_;

  // The coordinator's.
  stage stage_ = stage::following;
  std::set<int> awaited_;
  verdict tally_;
  std::uint64_t tally_accepted_ = 0;
};

} // namespace herald::actors
