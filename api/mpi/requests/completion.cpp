// The wait and test families.
//
// Each call waits for, or tests, all, any or some of its requests. MPI_Request_get_status and its
// kin are tests that leave the requests as they are.

#include "api/mpi/environment/error_text.hpp"
#include "api/mpi/requests/request.hpp"
#include "api/start.hpp"

namespace herald::mpi {
namespace {

constexpr const char* array_name = "array_of_requests";

bool is_pending(MPI_Request handle) {
  const request* found = requests.find(handle);
  return found != nullptr && !found->settled();
}

using need = actors::purpose::need;

/// Tells those who watch what a call waits for.
struct awaited_requests {
  /// A longer list is shown in part.
  static constexpr std::size_t max_shown = 256;

  actors::purpose for_call(need how_many) const { return {current_call, how_many, *this}; }

  bool operator()(actors::purpose::operations& out) const {
    for (MPI_Request handle : handles.first(std::min(handles.size(), max_shown))) {
      request* found = requests.find(handle);
      if (found != nullptr && found->active) out.push_back(found->first_pending());
    }
    return handles.size() <= max_shown;
  }

  std::span<const MPI_Request> handles;
};

/// Describes a request that has settled, and returns the operation in it that failed, if any.
const actors::operation* describe(const request& done, MPI_Status* status) {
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

void retire(MPI_Request& handle, request& done) {
  if (!done.persistent) [[likely]] {
    handle = MPI_REQUEST_NULL;
    return requests.remove(done);
  }
  done.active = false;
  if (done.extra) done.extra->sides.clear();
}

/// A constant handle is only being asked about.
void retire(const MPI_Request& /*handle*/, request& /*done*/) {}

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
  if constexpr (!std::is_const_v<Handle>) attempt([&] { done.extra->task->conclude(); });
  if (last && !last->concerns) last->concerns = done.comm;
  retire(handle, done);
  if (last) throw failure(*last);
}

/// Fails for a hindered request, unless a step of progress settles it. A program may do nothing but
/// try again. Another thread may have acknowledged the failure, but the wait is over all the same.
[[gnu::cold, gnu::noinline]] void give_last_chance(const request& pending, MPI_Status* status) {
  core().poll();
  if (pending.settled()) return;
  set_status(status, MPI_ANY_SOURCE, MPI_ANY_TAG);
  const actors::peer_failure* lost = pending.hindrance();
  failure cause(MPIX_ERR_PROC_FAILED_PENDING,
                lost != nullptr ? explain(lost->kind, lost) : "a member has failed", pending.comm);
  cause.caused_by_peer = true;
  throw cause;
}

/// Completes a request that has settled, and throws its failure if it has one.
template <class Handle>
void complete(Handle& handle, request& done, MPI_Status* status) {
  if (done.how == request::style::task) [[unlikely]]
    return complete_task(handle, done, status);
  if (const actors::operation* failed = describe(done, status)) [[unlikely]] {
    failure cause = failure_of(*failed);
    cause.concerns = done.comm;
    retire(handle, done);
    throw cause;
  }
  retire(handle, done);
}

/// The same for one that may only be hindered.
template <class Handle>
void complete_due(Handle& handle, request& due, MPI_Status* status) {
  if (!due.settled()) [[unlikely]]
    give_last_chance(due, status);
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
    // The receive that hindered the call may have been matched since.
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

/// An array of checked handles.
template <class Handle>
class request_list {
public:
  request_list(Handle* first, int count) : handles_(array_of(first, count, array_name)) {
    core();
    bool any_active = false;
    for (std::ptrdiff_t i = 0; i < count; ++i)
      any_active |= active_request(first[i], array_name, i) != nullptr;
    any_active_ = any_active;
  }

  awaited_requests awaited() const { return {handles_}; }

  /// True also if one is hindered.
  bool all_settled() const { return std::ranges::none_of(handles_, is_pending) || is_hindered(); }

  bool is_hindered() const {
    return core().casualties().size() != 0 && std::ranges::any_of(handles_, [](MPI_Request each) {
             const request* found = requests.find(each);
             return found != nullptr && found->hindrance() != nullptr;
           });
  }

  /// True also if there is nothing to wait for.
  bool any_settled() const { return !any_active_ || next_due(0) != MPI_UNDEFINED; }

  void complete_all(MPI_Status* statuses, int& all_done) const {
    all_done = std::ranges::none_of(handles_, is_pending);
    batch done(statuses);
    complete_rest(done);
  }

  /// Completes each request as it settles, which leaves little to do after the last one.
  void wait_for_all(MPI_Status* statuses) const {
    batch done(statuses);
    for (std::ptrdiff_t index = 0; (index = done.add_plain(handles_)) < std::ssize(handles_);) {
      Handle& handle = handle_at(index);
      request* each = at(index);
      if (each != nullptr && !each->settled()) {
        const awaited_requests rest{handles_.subspan(static_cast<std::size_t>(index))};
        wait_until(rest.for_call(need::all),
                   [this, each] { return each->settled() || is_hindered(); });
        if (!each->settled()) [[unlikely]]
          return complete_rest(done);
      }
      done.add(handle, each, index, true);
    }
    done.finish();
  }

  /// Returns false if none is due after all, since another thread has acknowledged a failure.
  bool complete_any(int& index, MPI_Status* status) const {
    index = next_due(0);
    if (index == MPI_UNDEFINED) {
      set_empty_status(status);
      return !any_active_;
    }
    for (int later = index; later != MPI_UNDEFINED && !at(index)->settled();
         later = next_due(later + 1)) {
      if (at(later)->settled()) index = later; // One that is hindered must not hide the others.
    }
    complete_due(handle_at(index), *at(index), status);
    return true;
  }

  void complete_some(int& outcount, int* indices, MPI_Status* statuses) const {
    batch done(statuses);
    for (int i = next_due(0); i != MPI_UNDEFINED; i = next_due(i + 1)) {
      (&required(indices, "array_of_indices"))[done.size()] = i;
      done.add(handle_at(i), at(i), i);
    }
    outcount = any_active_ ? done.size() : MPI_UNDEFINED;
    done.finish();
  }

private:
  /// Some may be pending, if one is hindered.
  [[gnu::noinline]] void complete_rest(batch& done) const {
    for (std::ptrdiff_t i = done.size(); i < std::ssize(handles_); ++i) {
      request* each = at(i);
      const bool is_left = each != nullptr && !each->is_due();
      is_left ? done.skip() : done.add(handle_at(i), each, i);
    }
    done.finish();
  }

  Handle& handle_at(std::ptrdiff_t index) const {
    return handles_[static_cast<std::size_t>(index)];
  }
  request* at(std::ptrdiff_t index) const {
    return active_request(handle_at(index), array_name, index);
  }

  int next_due(int from) const {
    for (int i = from; i < std::ssize(handles_); ++i) {
      const request* found = requests.find(handle_at(i));
      if (found != nullptr && found->active && found->is_due()) return i;
    }
    return MPI_UNDEFINED;
  }

  std::span<Handle> handles_;
  bool any_active_ = false;
};

/// Makes a step of progress if `done` does not hold yet, and says whether it does then.
template <class Test>
bool test(const awaited_requests& which, need how_many, const Test& done) {
  if (done()) {
    core().flush();
    return true;
  }
  core().poll(which.for_call(how_many));
  if (core().halted()) fail_halted();
  return done();
}

template <class Handle>
void test_one(Handle& handle, int* flag, MPI_Status* status) {
  int& done = required(flag, "flag");
  request* target = active_request(handle);
  done = target == nullptr || test({{&handle, 1}}, need::all, [&] { return target->is_due(); });
  if (target == nullptr) return set_empty_status(status);
  if (done == 0) return;
  done = 0;
  if (!target->settled()) give_last_chance(*target, status);
  done = 1;
  complete(handle, *target, status);
}

template <class Handle>
void test_all(int count, Handle* handles, int* flag, MPI_Status* statuses) {
  const request_list list(handles, count);
  int& done = required(flag, "flag");
  done = test(list.awaited(), need::all, [&] { return list.all_settled(); });
  if (done != 0) list.complete_all(statuses, done);
}

template <class Handle>
void test_any(int count, Handle* handles, int* index, int* flag, MPI_Status* status) {
  const request_list list(handles, count);
  int& done = required(flag, "flag");
  required(index, "index") = MPI_UNDEFINED;
  done = test(list.awaited(), need::any, [&] { return list.any_settled(); });
  if (done != 0 && !list.complete_any(*index, status)) done = 0;
}

template <class Handle>
void test_some(int incount, Handle* handles, int* outcount, int* indices, MPI_Status* statuses) {
  const request_list list(handles, incount);
  int& completed = required(outcount, "outcount");
  core().poll(); // Even if some are done, so that the others are not starved.
  test(list.awaited(), need::any, [&] { return list.any_settled(); });
  list.complete_some(completed, indices, statuses);
}

} // namespace

void complete_watched(MPI_Request handle, request& done, MPI_Status* status) {
  done.watched = false;
  if (!done.settled()) fail_halted();
  complete(handle, done, status);
}

[[gnu::flatten]] void Wait(MPI_Request* request, MPI_Status* status) {
  MPI_Request& handle = required(request, "request");
  mpi::request* target = active_request(handle);
  if (target == nullptr) return set_empty_status(status);
  wait_until(awaited_requests{{&handle, 1}}.for_call(need::all), [&] { return target->is_due(); });
  complete_due(handle, *target, status);
}

[[gnu::flatten]] void Waitall(int count, MPI_Request handles[], MPI_Status* statuses) {
  core().flush();
  request_list(handles, count).wait_for_all(statuses);
}

void Waitany(int count, MPI_Request handles[], int* indx, MPI_Status* status) {
  const request_list list(handles, count);
  int& index = required(indx, "index");
  do wait_until(list.awaited().for_call(need::any), [&] { return list.any_settled(); });
  while (!list.complete_any(index, status));
}

void Waitsome(int incount, MPI_Request handles[], int* outcount, int indices[],
              MPI_Status* statuses) {
  const request_list list(handles, incount);
  int& completed = required(outcount, "outcount");
  core().poll(); // Even if some are done, so that the others are not starved.
  do {
    wait_until(list.awaited().for_call(need::any), [&] { return list.any_settled(); });
    list.complete_some(completed, indices, statuses);
  } while (completed == 0);
}

void Test(MPI_Request* request, int* flag, MPI_Status* status) {
  test_one(required(request, "request"), flag, status);
}

void Testall(int count, MPI_Request handles[], int* flag, MPI_Status* statuses) {
  test_all(count, handles, flag, statuses);
}

void Testany(int count, MPI_Request handles[], int* indx, int* flag, MPI_Status* status) {
  test_any(count, handles, indx, flag, status);
}

void Testsome(int incount, MPI_Request handles[], int* outcount, int indices[],
              MPI_Status* statuses) {
  test_some(incount, handles, outcount, indices, statuses);
}

void Request_get_status(MPI_Request request, int* flag, MPI_Status* status) {
  test_one(std::as_const(request), flag, status);
}

void Request_get_status_all(int count, const MPI_Request handles[], int* flag,
                            MPI_Status* statuses) {
  test_all(count, handles, flag, statuses);
}

void Request_get_status_any(int count, const MPI_Request handles[], int* indx, int* flag,
                            MPI_Status* status) {
  test_any(count, handles, indx, flag, status);
}

void Request_get_status_some(int incount, const MPI_Request handles[], int* outcount, int indices[],
                             MPI_Status* statuses) {
  test_some(incount, handles, outcount, indices, statuses);
}

} // namespace herald::mpi
