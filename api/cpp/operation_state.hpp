#pragma once

#include <fmt/core.h>

#include "api/cpp/runtime_state.hpp"

namespace herald::detail {

/// What an operation needs beyond one transfer, such as a collective's schedule.
struct attachment {
  attachment() = default;
  attachment(const attachment&) = delete;
  attachment& operator=(const attachment&) = delete;
  virtual ~attachment() = default;

  /// Runs once, when the operation's result is first taken or it is dropped, on the user's thread.
  /// Returns an error that takes the place of the transfer's own result.
  virtual std::optional<error> conclude(operation_state& finished) = 0;

  /// The deadline to set when the user asks for one.
  virtual time_point deadline_for(time_point asked) { return asked; }
};

/// Gives up the reference that an operation about a call holds.
void release_call(const actors::operation& work) noexcept;

/// What lies behind an `operation`. Its owner, its cancellers and its subscriptions each hold a
/// reference.
struct operation_state final : recycled {
  /// Has one reference, and is done until it is started.
  explicit operation_state(std::shared_ptr<communicator_state> by)
      : owner(std::move(by)), home(*owner->runtime) {}
  operation_state(const operation_state&) = delete;
  operation_state& operator=(const operation_state&) = delete;
  ~operation_state() {
    if (!work.fits_message) return;
    delete[] work.data.base;
    if (work.kind >= actors::action::call && work.kind < actors::action::close_dialer)
      release_call(work);
  }

  runtime_state& runtime() const { return home; }
  actors::core& core() const { return *home.core; }

  /// Then stopping and closing give it time, even if it has been dropped.
  bool is_delivery() const { return work.is_send() || delivers; }

  /// True when it is safe to take the result.
  bool over() const { return work.settled() || core().halted() || runtime().inherited(); }

  /// Starts `work`, unless there is a reason not to, which then is the result.
  void start(const std::optional<error>& refusal) { refusal ? refuse(*refusal) : start(); }

  void start() {
    if (!owner->usable()) [[unlikely]]
      return refuse(stopped_error(*owner));
    if (work.kind == actors::action::receive &&
        actors::subcontext_of(work.match.wanted.context) == actors::subcontext::messages)
      count_as_unseen();
    core().start(work);
    if (!owner->usable()) [[unlikely]]
      core().cancel_if_pending(work); // Another thread has just closed its endpoint.
  }

  /// A receive that has its message unknown to the program would take it out of a checkpoint. So
  /// its communicator counts it until its owner has been told, or has let go.
  void count_as_unseen() {
    is_unseen = true;
    ++owner->unseen_receives;
  }
  void mark_seen() {
    if (std::exchange(is_unseen, false)) --owner->unseen_receives;
  }

  [[gnu::cold, gnu::noinline]] void refuse(const error& reason);

  /// Cancels it, waits, and gives it this error if that worked.
  [[gnu::cold, gnu::noinline]] void abort(errc code, std::string_view reason);

  std::shared_ptr<communicator_state> owner;
  runtime_state& home;
  actors::operation work;
  std::atomic<std::uint32_t> references{1};
  bool detaches = false; ///< Dropping it lets it go on.
  bool taken = false;    ///< Its message or its container has been given out.
  bool is_unseen = false;
  bool delivers = false;          ///< It is no send, but data leaves with it.
  std::unique_ptr<error> failure; ///< Takes the place of `work`'s result.
  std::unique_ptr<owned_bytes> buffer;
  std::unique_ptr<attachment> extra;
};

// A pending receive may take 512 bytes in all, and one byte more here would cost it 64.
static_assert(sizeof(operation_state) <= 256);

/// An operation of the library's own.
template <class T = status>
operation<T> own(operation_state* state) {
  return access::make<operation<T>>(state);
}

inline operation_state* refused_state(const std::shared_ptr<communicator_state>& owner,
                                      const error& reason) {
  auto* state = new operation_state(owner);
  state->refuse(reason);
  return state;
}

template <class T>
operation<T> refused(const std::shared_ptr<communicator_state>& owner, const error& reason) {
  return own<T>(refused_state(owner, reason));
}

/// A result that waits in its operation until it is taken, as a container would.
template <class T>
struct kept final : owned_bytes {
  explicit kept(T&& made) : value(std::move(made)) {}

  T value;
};

template <class T>
std::unique_ptr<owned_bytes> keep(T&& made) {
  return std::make_unique<kept<T>>(std::forward<T>(made));
}

template <class T>
result<T> take_kept(operation_state* work) {
  std::unique_ptr<owned_bytes> made;
  if (const result<status> outcome = take_status(work, &made); !outcome) return outcome.error();
  return std::move(static_cast<kept<T>&>(*made).value);
}

template <class... Values>
error invalid(fmt::format_string<Values...> format, Values... values) {
  return {errc::invalid_argument, fmt::vformat(format, fmt::make_format_args(values...))};
}

/// Says why a communicator can start no collective, if that is so.
std::optional<error> obstacle_to_collectives(const communicator_state& state);

/// The error of a collective that is over, if it has one of its own.
std::optional<error> error_of_plan(const operation_state& finished, const actors::schedule& plan);

/// Starts a receive that fits its message, on any subcontext.
operation_state* start_fitting_receive(const std::shared_ptr<communicator_state>& state, int from,
                                       std::uint64_t tag, std::uint64_t ignore,
                                       actors::subcontext way);

[[gnu::cold, gnu::noinline]] error error_of(const actors::operation& work,
                                            const communicator_state& state);

/// The result of a transfer that has settled, or whose runtime has halted.
inline result<status> result_of(const actors::operation& work, const communicator_state& state) {
  if (!work.done.load(std::memory_order_acquire) || work.result != actors::outcome::success)
      [[unlikely]]
    return error_of(work, state);
  if (work.is_send())
    return status{work.match.wanted.source, work.match.wanted.bits, work.data.size};
  if (work.kind >= actors::action::drain && work.kind < actors::action::call) return status{};
  return status{work.source, work.bits, work.size};
}

error error_for(actors::outcome result, std::string text);

[[gnu::cold, gnu::noinline]] error bad_rank(const communicator_state& state, const char* name,
                                            int rank);

/// Says what is wrong with a rank, if anything. `name` is the argument that it came in.
inline std::optional<error> check_rank(const communicator_state& state, const char* name,
                                       int rank) {
  if (state.core_comm.members.contains(rank)) return std::nullopt;
  return bad_rank(state, name, rank);
}

} // namespace herald::detail
