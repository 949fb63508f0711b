#pragma once

#include <atomic>
#include <deque>
#include <exception>
#include <functional>
#include <vector>

#include "actors/operations/communicator.hpp"
#include "actors/progress/user_steps.hpp"
#include "actors/protocols/collective/reduction.hpp"
#include "actors/protocols/collective/scratch.hpp"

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

  /// Empties the list. `comm` must stay in place for as long as the list is in use.
  void begin(const communicator& comm, const reduction& op = {});

  /// Empties the list, and stays the same collective.
  void clear() {
    steps_.clear();
    calls_.clear();
    unawaited_ = 0;
    scratch_.reuse();
  }

  /// Gives back the memory of one that has been run, and never will be again.
  void shed() {
    clear();
    steps_.shrink_to_fit();
    operations_ = std::deque<operation>();
    scratch_ = {};
  }

  void reduce_with(const reduction& op) { op_ = op; }

  /// Waits for what came before, so that one list can hold several collectives. Those who watch
  /// know it by the `kind` of the first, which must be a literal.
  void open(const char* kind) {
    if (kind_ == nullptr) kind_ = kind;
    wait();
  }

  const communicator& comm() const { return *comm_; }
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

  /// Waits, and then runs `work` under the collective actor's turn, unless some data has not come
  /// whole. It must not block, and must stay in place for as long as the list is in use.
  void call(const std::function<void()>& work) {
    steps_.push_back({step::kind::call, {}, static_cast<int>(calls_.size()), {}, {}});
    calls_.push_back(&work);
    unawaited_ = 0;
  }

  void wait() {
    if (std::exchange(unawaited_, 0) != 0) steps_.push_back({step::kind::wait, {}, 0, {}, {}});
  }

  // Running.

  /// Makes this its communicator's next collective, as its first run does otherwise. All ranks must
  /// enrol theirs in the same order, and may then run them in any.
  void enrol() {
    if (serial_ == 0) serial_ = ++*comm_->collectives;
  }

  /// Takes the place of a run, for a collective that has been done in another way.
  void conclude(const fault& trouble) { fault_ = trouble; }

  /// Comes before each run.
  void rewind();

  state now() const { return state_.load(std::memory_order_acquire); }

  /// For a caller, when the state is `needs_caller`. The schedule must then be handed over again.
  /// What that code throws becomes the schedule's fault, since the caller may be in another call.
  void run_users_code() noexcept;

  /// What the user's code has thrown in this run, if anything.
  const std::exception_ptr& thrown() const { return thrown_; }

  const fault& trouble() const { return fault_; }
  outcome result() const { return fault_.result; }

  std::array<chain_link<schedule>, 1> links{}; ///< Among the paused schedules.

private:
  friend class collective_actor;

  struct step {
    enum class kind : std::uint8_t { send, receive, copy, combine, call, wait } what;
    side among;
    int rank; ///< For a call, its place in `calls_`.
    memory::buffer to;
    memory::buffer from;
  };

  const communicator* comm_ = nullptr;
  std::uint64_t serial_ = 0; ///< Tells this collective's messages from those of others.
  const char* kind_ = nullptr;
  reduction op_;
  std::vector<step> steps_;
  std::vector<const std::function<void()>*> calls_;
  std::size_t unawaited_ = 0; ///< The transfers at the end of the list.
  scratch_space scratch_;

  // The collective actor's, while it runs.
  operation* receipt_ = nullptr;
  user_step user_step_;
  std::size_t next_step_ = 0;
  std::size_t step_bytes_done_ = 0; ///< Of a copy or a reduction that takes several turns.
  std::deque<operation> operations_;
  std::size_t started_ = 0;
  std::size_t pending_ = 0;
  fault fault_;
  std::exception_ptr thrown_;
  bool spoilt_ = false; ///< Some of its data has not come whole.
  std::atomic<state> state_{state::done};
};

/// For the collective actor. Without a receipt, the schedule's owner waits for its state to change.
struct run_schedule {
  schedule* target;
  operation* receipt;
};

} // namespace herald::actors
