#pragma once

#include <algorithm>
#include <atomic>
#include <deque>
#include <exception>
#include <functional>
#include <vector>

#include "actors/operations/communicator.hpp"
#include "actors/progress/user_steps.hpp"
#include "actors/protocols/collective/mismatch.hpp"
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

  /// A message that is one rank's whole part may be shorter than its buffer. Any other is a piece
  /// or a bundle of parts, and makes sense only if both ends have the same sizes.
  enum class fit : bool { exact, whole_part };

  using kind = collective_signature::kind;
  using origin = collective_signature::origin;

  /// The first error of any step. The rest still run, so that other ranks are not left waiting.
  /// After a mismatch they only pass the error on, since the others' steps are unknown.
  struct fault {
    outcome result = outcome::success;
    const peer_failure* peer = nullptr;
    bool second_hand = false; ///< It befell another rank, whose data this one needed.
    std::size_t bytes = 0;    ///< Of a part that was truncated, and of the buffer for it.
    std::size_t room = 0;
    int sender = -1; ///< Of that part, unless it is this rank's own.
  };

  // Building.

  /// Empties the list. `comm` must stay in place for as long as the list is in use.
  void begin(const communicator& comm, origin client = origin::program, const reduction& op = {});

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
    peers_ = std::vector<peer_id>();
    scratch_ = {};
  }

  /// True if it holds so little memory that it is worth keeping for another collective.
  bool is_small() const { return steps_.capacity() <= 64 && scratch_.held_bytes() <= 16 << 10; }

  void reduce_with(const reduction& op) { op_ = op; }

  /// Says what the data consists of, for a collective that has no operator to.
  void set_numbers(collective_signature::scalar numbers) { op_.numbers = numbers; }

  /// Waits for what came before, so that one list can hold several collectives. The first gives the
  /// list its signature.
  void open(kind what, std::size_t bytes = 0, int root = 0) {
    if (!std::exchange(is_open_, true)) {
      // No data has no type, and ranks may well send their neighbours none.
      const bool is_typed = op_.apply != nullptr ? bytes != 0 : what != kind::neighbours;
      signature_ = {signature_.client,
                    what,
                    op_.name,
                    is_typed ? op_.numbers : collective_signature::scalar::any,
                    root,
                    bytes};
    }
    wait();
  }

  /// For those who watch: the count of elements that the program has given.
  void set_count(std::int64_t count) { count_ = count; }

  /// For a transfer of one rank's part in an algorithm for `what`, which may serve another.
  fit fit_in(std::initializer_list<kind> what) const {
    return fit{std::ranges::find(what, signature_.what) != what.end()};
  }

  /// For one that ranks may start long after they have enrolled it, or several times.
  void allow_any_order() { starts_in_any_order_ = true; }

  /// For one whose runs are only some steps of the collective.
  void expect_sequel(bool expected) { has_sequel_ = expected; }

  const collective_signature& signature() const { return signature_; }
  std::uint64_t serial() const { return serial_; }
  const communicator& comm() const { return *comm_; }
  const reduction& op() const { return op_; }
  scratch_space& scratch() { return scratch_; }

  void send(const memory::buffer& data, int to, fit size = fit::exact, side among = side::members) {
    add_transfer({step::kind::send, among, size, to, {}, data});
  }
  void receive(const memory::buffer& data, int from, fit size = fit::exact,
               side among = side::members) {
    add_transfer({step::kind::receive, among, size, from, data, {}});
  }

  /// Does not wait.
  void copy(const memory::buffer& to, const memory::buffer& from) {
    if (to.base != from.base || to.shape != from.shape || to.size < from.size)
      steps_.push_back({step::kind::copy, {}, {}, 0, to, from});
  }

  /// Waits, and then computes `right = left op right`.
  void combine(const memory::buffer& left, const memory::buffer& right) {
    steps_.push_back({step::kind::combine, {}, {}, 0, right, left});
    unawaited_ = 0;
  }

  /// Waits, and then runs `work` under the collective actor's turn, unless some data has not come
  /// whole. It must not block, and must stay in place for as long as the list is in use.
  void call(const std::function<void()>& work) {
    steps_.push_back({step::kind::call, {}, {}, static_cast<int>(calls_.size()), {}, {}});
    calls_.push_back(&work);
    unawaited_ = 0;
  }

  void wait() {
    if (std::exchange(unawaited_, 0) != 0) steps_.push_back({step::kind::wait, {}, {}, 0, {}, {}});
  }

  // Running.

  /// Makes this its communicator's next collective, as its first run does otherwise. All ranks must
  /// enrol theirs in the same order, and may then run them in any.
  void enrol() {
    if (serial_ == 0) serial_ = ++*comm_->collectives;
  }

  /// The same with no locked instruction, where no other thread can be starting a collective.
  void enrol_alone() {
    serial_ = comm_->collectives->load(std::memory_order_relaxed) + 1;
    comm_->collectives->store(serial_, std::memory_order_relaxed);
  }

  /// Takes the place of a run, for a collective that has been done in another way.
  void conclude(const fault& trouble) { fault_ = trouble; }

  /// Goes with a fault that is a mismatch, and is not second-hand.
  const mismatch& difference() const { return difference_; }
  void set_difference(const mismatch& found) { difference_ = found; }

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

  std::array<chain_link<schedule>, 2> links{}; ///< Among the paused, and the running.

private:
  friend class collective_actor;
  friend class stall_check;

  static constexpr std::size_t running_slot = 1;
  static constexpr std::size_t no_step = SIZE_MAX;

  struct step {
    enum class kind : std::uint8_t { send, receive, copy, combine, call, wait } what;
    side among;
    fit size;
    int rank; ///< For a call, its place in `calls_`.
    memory::buffer to;
    memory::buffer from;
  };

  void add_transfer(const step& transfer) {
    steps_.push_back(transfer);
    is_size_binding_ |= transfer.size == fit::exact;
    ++unawaited_;
  }

  const communicator* comm_ = nullptr;
  std::uint64_t serial_ = 0; ///< Tells this collective's messages from those of others.
  collective_signature signature_;
  std::int64_t count_ = -1;
  bool is_open_ = false;
  bool is_size_binding_ = false; ///< All ranks must have the size in its signature.
  bool starts_in_any_order_ = false;
  bool has_sequel_ = false;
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
  std::vector<peer_id> peers_; ///< Theirs, which the request handlers may be writing.
  std::size_t started_ = 0;
  std::size_t pending_ = 0;
  fault fault_;
  std::exception_ptr thrown_;
  bool spoilt_ = false; ///< Some of its data has not come whole.
  bool is_abandoned_ = false;
  bool is_under_way_ = false;         ///< That includes its visits to a caller.
  std::size_t broadcast_bytes_ = 0;   ///< What has come, if that is less than the buffer holds.
  mutable time_point ask_at_ = never; ///< See `stall_check`.
  std::size_t asked_at_step_ = no_step;
  std::atomic<state> state_{state::done};
  mismatch difference_{};
};

/// For the collective actor. Without a receipt, the schedule's owner waits for its state to change.
struct run_schedule {
  schedule* target;
  operation* receipt;
};

} // namespace herald::actors
