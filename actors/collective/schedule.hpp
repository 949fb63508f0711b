#pragma once

#include <atomic>
#include <deque>
#include <vector>

#include "actors/collective/reduction.hpp"
#include "actors/collective/scratch.hpp"
#include "actors/communicator.hpp"

namespace herald::actors {

/// One rank's part in a collective operation, as a list of steps for the collective actor.
///
/// Steps start in order. Sends and receives then go on side by side until the next `wait`, and
/// those between two ranks match in order. The owner builds the list, hands it over, and leaves it
/// alone until it is `done`. Building touches no data, so a list can be run any number of times.
/// A schedule that is built anew keeps its memory, so small collectives allocate nothing.
class schedule {
public:
  enum class state { running, needs_caller, done };

  /// Whose ranks a transfer names. The two differ only where a communicator joins two groups.
  enum class side : bool { members, home };

  /// The first error of any step. The rest still run, so that other ranks are not left waiting.
  struct fault {
    outcome result = outcome::success;
    const peer_failure* peer = nullptr;
    bool second_hand = false; ///< It befell another rank, whose data this one needed.
    std::size_t bytes = 0;    ///< Of a part that was truncated, and of the buffer for it.
    std::size_t room = 0;
  };

  // Building.

  /// Empties the list. `team` must stay in place for as long as the list is in use.
  void begin(const communicator& team, const reduction& op = {});

  /// Empties the list, and stays the same collective.
  void clear() {
    steps_.clear();
    unawaited_ = 0;
    scratch_.reuse();
  }

  void reduce_with(const reduction& op) { op_ = op; }

  /// Waits for what came before, so that one list can hold several collectives. Those who watch
  /// know it by the `kind` of the first, which must be a literal.
  void open(const char* kind) {
    if (kind_ == nullptr) kind_ = kind;
    wait();
  }

  const communicator& team() const { return *team_; }
  const reduction& op() const { return op_; }
  scratch_space& scratch() { return scratch_; }

  void send(const memory::buffer& data, int to, side among = side::members) {
    steps_.push_back({step::kind::send, among, to, {}, data});
    ++unawaited_;
  }
  void receive(const memory::buffer& data, int from, side among = side::members) {
    steps_.push_back({step::kind::receive, among, from, data, {}});
    ++unawaited_;
  }

  /// Does not wait.
  void copy(const memory::buffer& to, const memory::buffer& from) {
    if (to.base != from.base || to.shape != from.shape || to.size < from.size)
      steps_.push_back({step::kind::copy, {}, 0, to, from});
  }

  /// Waits, and then computes `right = left op right`.
  void combine(const memory::buffer& left, const memory::buffer& right) {
    steps_.push_back({step::kind::combine, {}, 0, right, left});
    unawaited_ = 0;
  }

  void wait() {
    if (std::exchange(unawaited_, 0) != 0) steps_.push_back({step::kind::wait, {}, 0, {}, {}});
  }

  // Running.

  /// Makes this its team's next collective, as its first run does otherwise. All ranks must enrol
  /// theirs in the same order, and may then run them in any.
  void enrol() {
    if (serial_ == 0) serial_ = ++*team_->collectives;
  }

  /// Takes the place of a run, for a collective that has been done in another way.
  void conclude(const fault& trouble) { fault_ = trouble; }

  /// Comes before each run.
  void rewind();

  state now() const { return state_.load(std::memory_order_acquire); }

  /// For a caller, when the state is `needs_caller`. The schedule must then be handed over again.
  void run_users_code();

  operation* receipt() const { return receipt_; }
  const fault& trouble() const { return fault_; }
  outcome result() const { return fault_.result; }

  std::array<chain_link<schedule>, 1> links{}; ///< Among the chores.

private:
  friend class collective_actor;

  struct step {
    enum class kind : std::uint8_t { send, receive, copy, combine, wait } what;
    side among;
    int rank;
    memory::buffer to;
    memory::buffer from;
  };

  const communicator* team_ = nullptr;
  std::uint64_t serial_ = 0; ///< Tells this collective's messages from those of others.
  const char* kind_ = nullptr;
  reduction op_;
  std::vector<step> steps_;
  std::size_t unawaited_ = 0; ///< The transfers at the end of the list.
  scratch_space scratch_;

  // The collective actor's, while it runs.
  operation* receipt_ = nullptr;
  std::size_t next_step_ = 0;
  std::deque<operation> operations_;
  std::size_t started_ = 0;
  std::size_t pending_ = 0;
  fault fault_;
  bool spoilt_ = false; ///< Some of its data has not come whole.
  std::atomic<state> state_{state::done};
};

} // namespace herald::actors
