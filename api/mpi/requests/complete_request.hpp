#pragma once

// Completing requests after a wait or a test: filling statuses, raising errors and freeing handles.

#include "api/mpi/errors/error_text.hpp"
#include "api/mpi/requests/request.hpp"
#include "api/start.hpp"

namespace herald::mpi::completing {

inline constexpr const char* array_name = "array_of_requests";

/// Describes a request that has settled, and returns the operation in it that failed, if any.
inline const actors::operation* describe(const request& done, MPI_Status* status) {
  if (done.how == request::style::direct) [[likely]] {
    set_status(status, done.work);
  } else if (done.how == request::style::null_peer) {
    set_null_peer_status(status);
  } else if (done.how == request::style::buffered && !done.extra->sides.empty()) {
    set_status(status, done.extra->buffered->work);
  } else {
    set_status(status, MPI_ANY_SOURCE, MPI_ANY_TAG);
  }
  if (has_failed(done.work)) [[unlikely]]
    return &done.work;
  if (!done.extra) return nullptr;
  for (const auto& side : done.extra->sides) {
    if (has_failed(side->work)) return &side->work;
  }
  return nullptr;
}

inline void retire(MPI_Request& handle, request& done) {
  if (!done.persistent) [[likely]] {
    handle = MPI_REQUEST_NULL;
    return requests.remove(done);
  }
  done.active = false;
  if (done.extra) done.extra->sides.clear();
}

/// MPI_Request_get_status passes a constant handle, and leaves the request as it is.
inline void retire(const MPI_Request& /*handle*/, request& /*done*/) {}

template <class Handle>
[[gnu::noinline]] void complete_task(Handle& handle, request& done, MPI_Status* status) {
  std::optional<failure> last; // As the standard has it for a generalised request's callbacks.
  const auto attempt = [&](auto step) {
    try {
      step();
    } catch (...) {
      last = current_failure();
    }
  };
  set_status(status, MPI_ANY_SOURCE, MPI_ANY_TAG);
  attempt([&] { done.extra->task->describe(status); });
  for (const auto& copy : done.extra->staged) copy->write_back();
  if constexpr (!std::is_const_v<Handle>) attempt([&] { done.extra->task->conclude(); });
  if (last && !last->concerns) last->concerns = done.comm;
  retire(handle, done);
  if (last) throw failure(*last);
}

/// Raises MPIX_ERR_PROC_FAILED_PENDING for a wildcard receive that a failure blocks, unless one
/// step of progress completes it. That step is needed because a program may do nothing but retry
/// the wait. Another thread may have acknowledged the failure, but the wait is over all the same.
[[gnu::cold, gnu::noinline]] inline void poll_or_fail_pending(const request& pending,
                                                              MPI_Status* status) {
  core().poll();
  if (pending.settled()) return;
  set_status(status, MPI_ANY_SOURCE, MPI_ANY_TAG);
  const actors::peer_failure* lost = pending.blocking_failure();
  core().note_failures_reported();
  failure cause(MPIX_ERR_PROC_FAILED_PENDING,
                lost != nullptr ? explain(lost->kind, lost) : "a member has failed", pending.comm);
  cause.caused_by_peer = true;
  throw cause;
}

/// Completes a request that has settled, and throws its failure if it has one.
template <class Handle>
void complete(Handle& handle, request& done, MPI_Status* status) {
  if (done.extra) [[unlikely]] {
    if (done.extra->observer) done.extra->observer->on_complete(done);
    if (done.how == request::style::task) return complete_task(handle, done, status);
  }
  if (const actors::operation* failed = describe(done, status)) [[unlikely]] {
    failure cause = failure_of(*failed);
    cause.concerns = done.comm;
    retire(handle, done);
    throw cause;
  }
  retire(handle, done);
}

/// The same for a request that either has settled or is blocked by a failure.
template <class Handle>
void complete_due(Handle& handle, request& due, MPI_Status* status) {
  if (!due.settled()) [[unlikely]]
    poll_or_fail_pending(due, status);
  complete(handle, due, status);
}

/// Completes several requests. Their errors go into their statuses, and are raised together.
class batch {
public:
  explicit batch(MPI_Status* statuses) : statuses_(statuses) {}

  template <class Handle>
  void add(Handle& handle, request* done, std::ptrdiff_t index, bool is_settled = false) {
    MPI_Status* status = statuses_ != MPI_STATUSES_IGNORE ? &statuses_[size_] : MPI_STATUS_IGNORE;
    ++size_;

    if (done == nullptr) return set_empty_status(status);
    try {
      is_settled ? complete(handle, *done, status) : complete_due(handle, *done, status);
    } catch (const failure& cause) {
      note(cause, index);
    }
  }

  /// Goes on through the handles for as long as each is a send or a receive that has simply
  /// succeeded, as nearly all are. Returns the place of the first that is not.
  [[gnu::noinline, gnu::flatten]] std::ptrdiff_t add_plain(std::span<MPI_Request> handles) {
    auto place = static_cast<std::size_t>(size_);
    for (MPI_Status* const statuses = statuses_; place < handles.size(); ++place) {
      request* const each = requests.find(handles[place]);
      if (each == nullptr || !each->has_simply_succeeded()) break;
      if (statuses != MPI_STATUSES_IGNORE) set_status(&statuses[place], each->work);
      retire(handles[place], *each);
    }
    return size_ = static_cast<int>(place);
  }

  /// For a request that is neither done nor failed, where the call cannot wait for it.
  void skip() { errors_.emplace_back(size_++, MPI_ERR_PENDING); }

  int size() const { return size_; }

  void finish() const {
    if (errors_.empty()) [[likely]]
      return;
    if (statuses_ != MPI_STATUSES_IGNORE) {
      for (int i = 0; i < size_; ++i) statuses_[i].MPI_ERROR = MPI_SUCCESS;
      for (const auto& [place, code] : errors_) statuses_[place].MPI_ERROR = code;
    }
    // The blocked receive that ended the wait may have been matched since.
    throw first_.value_or(failure(MPI_ERR_IN_STATUS, "a member has failed, and some are pending"));
  }

private:
  [[gnu::noinline]] void note(const failure& cause, std::ptrdiff_t index) {
    if (!first_) {
      first_.emplace(MPI_ERR_IN_STATUS, fmt::format("{}[{}]: {}", array_name, index, cause.what()),
                     cause.concerns);
      first_->caused_by_peer = cause.caused_by_peer;
    }
    errors_.emplace_back(size_ - 1, cause.code);
    remember_error(cause.code, cause.what());
  }

  MPI_Status* statuses_;
  int size_ = 0;
  std::optional<failure> first_;
  std::vector<std::pair<int, int>> errors_;
};

} // namespace herald::mpi::completing
