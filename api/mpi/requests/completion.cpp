// The wait and test families.
//
// Each call waits for, or tests, all, any or some of its requests. MPI_Request_get_status and its
// kin are tests that leave the requests as they are.

#include "api/mpi/requests/complete_request.hpp"

namespace herald::mpi {
namespace {

using namespace completing;

bool is_pending(MPI_Request handle) {
  const request* found = requests.find(handle);
  return found != nullptr && !found->settled();
}

using need = actors::purpose::need;

/// Tells `herald why` what a call waits for.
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

  /// Keeps the requests for a wait, if another thread could free them meanwhile.
  std::vector<handle_hold> hold() const {
    std::vector<handle_hold> held;
    if (!handles_are_shared()) [[likely]]
      return held;
    held.reserve(handles_.size());
    for (MPI_Request each : handles_) held.push_back(requests.keep(each));
    return held;
  }

  std::vector<handle_hold> hold_unless_due() const {
    return handles_are_shared() && !any_settled() ? hold() : std::vector<handle_hold>();
  }

  /// True also if one is blocked by a failure.
  bool all_settled() const {
    return std::ranges::none_of(handles_, is_pending) || is_blocked_by_failure();
  }

  bool is_blocked_by_failure() const {
    return core().failed().size() != 0 && std::ranges::any_of(handles_, [](MPI_Request each) {
             const request* found = requests.find(each);
             return found != nullptr && found->blocking_failure() != nullptr;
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
    std::vector<handle_hold> held;
    for (std::ptrdiff_t index = 0; (index = done.add_plain(handles_)) < std::ssize(handles_);) {
      Handle& handle = handle_at(index);
      request* each = at(index);
      // Most waits are brief, and holding all the requests would take longer than they do.
      const bool is_alone = handles_are_shared() && held.empty() && each != nullptr;
      const handle_hold own = is_alone ? requests.keep(handle) : handle_hold();
      if (is_alone) core().spin(actors::purpose(current_call), [each] { return each->settled(); });
      if (each != nullptr && !each->settled()) {
        if (held.empty()) held = hold();
        const awaited_requests rest{handles_.subspan(static_cast<std::size_t>(index))};
        wait_until(rest.for_call(need::all),
                   [this, each] { return each->settled() || is_blocked_by_failure(); });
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
      if (at(later)->settled())
        index = later; // One that is blocked by a failure must not hide the others.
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
  /// Some may be pending, if one is blocked by a failure.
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
  if (!target->settled()) poll_or_fail_pending(*target, status);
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
  const handle_hold held = target->settled() ? handle_hold() : hold_request(handle);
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
  const std::vector<handle_hold> held = list.hold_unless_due();
  do wait_until(list.awaited().for_call(need::any), [&] { return list.any_settled(); });
  while (!list.complete_any(index, status));
}

void Waitsome(int incount, MPI_Request handles[], int* outcount, int indices[],
              MPI_Status* statuses) {
  const request_list list(handles, incount);
  int& completed = required(outcount, "outcount");
  core().poll(); // Even if some are done, so that the others are not starved.
  const std::vector<handle_hold> held = list.hold_unless_due();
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
