// Starting, cancelling and freeing requests.

#include "api/mpi/requests/request.hpp"

namespace herald::mpi {

constinit handle_table<MPI_Request, request> requests;

namespace {

/// Requests that were freed while active. The core uses their memory until they settle.
class freed_requests {
public:
  struct entry {
    request* orphan;
    handle_hold held;
  };

  void adopt(MPI_Request handle, request& orphan) {
    const std::scoped_lock lock(mutex_);
    requests.hide(handle);
    orphans_.push_back({&orphan, requests.keep(handle)});
    if (orphans_.size() < next_sweep_) return;
    std::erase_if(orphans_, [](const entry& each) { return each.orphan->settled(); });
    next_sweep_ = 2 * orphans_.size() + 16; // So that sweeps cost a constant for each request.
  }

  /// Hands over those that come from a session.
  std::vector<entry> take(const session& origin) {
    const std::scoped_lock lock(mutex_);
    const auto taken = std::ranges::partition(orphans_, [&](const entry& each) {
      return !each.orphan->comm || each.orphan->comm->origin.get() != &origin;
    });
    std::vector<entry> all(std::move_iterator(taken.begin()), std::move_iterator(taken.end()));
    orphans_.erase(taken.begin(), taken.end());
    return all;
  }

  void clear() { orphans_.clear(); }

private:
  std::mutex mutex_;
  std::vector<entry> orphans_;
  std::size_t next_sweep_ = 0;
} orphans;

std::string label_of(const char* name, std::ptrdiff_t index) {
  return index < 0 ? name : fmt::format("{}[{}]", name, index);
}

request& inactive_persistent(MPI_Request handle, const char* name, std::ptrdiff_t index) {
  request& found = request_of(handle, name, index);
  if (!found.persistent) fail_state(found, name, index, "not persistent");
  if (found.active || found.watched) fail_state(found, name, index, "active already");
  return found;
}

} // namespace

void side_send::take_copy(std::byte* place) {
  const memory::buffer original = work.data;
  if (place == nullptr) {
    copy = std::make_unique_for_overwrite<std::byte[]>(original.size);
    place = copy.get();
  }
  original.read(0, place, original.size);
  work.data = {place, original.size};
}

request::extras::~extras() = default;

bool request::extras::settled() const {
  return std::ranges::all_of(sides, [](const auto& side) { return side->work.settled(); });
}

const actors::peer_failure* request::find_blocking_failure() const {
  const bool is_wildcard = how == style::direct && work.kind == actors::action::receive &&
                           work.match.wanted.source == actors::any_source;
  if (!is_wildcard || !active || work.done || work.commands != 0) return nullptr;
  return comm->core_comm.failures->unacknowledged(comm->core_comm, running_core->failed());
}

actors::operation* request::first_pending() {
  if (!work.settled()) return &work;
  if (!extra) return nullptr;
  const auto found =
      std::ranges::find_if(extra->sides, [](const auto& side) { return !side->work.settled(); });
  return found != extra->sides.end() ? &(*found)->work : nullptr;
}

request::extras& request::more() {
  if (!extra) extra = std::make_unique<extras>();
  return *extra;
}

void fail_request(MPI_Request handle, const char* name, std::ptrdiff_t index) {
  core();

  fail_handle(MPI_ERR_REQUEST, label_of(name, index).c_str(), handle == MPI_REQUEST_NULL,
              "MPI_REQUEST_NULL");
}

void fail_state(const request& target, const char* name, std::ptrdiff_t index, const char* state) {
  throw failure(MPI_ERR_REQUEST, fmt::format("{} is {}", label_of(name, index), state),
                target.comm);
}

void start_indirect(request& target) {
  if (target.how == request::style::buffered)
    target.extra->buffered = target.extra->send_copy(target.comm, target.work);
  if (target.how != request::style::task) return;
  for (const auto& copy : target.extra->staged) copy->refresh();
  under_handler_of(target.comm, [&] { target.extra->task->start(target.work); });
}

void finish_freed_requests(const session& origin) {
  for (const auto& [orphan, held] : orphans.take(origin)) {
    while (const actors::operation* pending = orphan->first_pending()) {
      if (!core().wait_for(current_call, *pending)) fail_halted();
    }
  }
}

void close_requests() {
  orphans.clear();
  requests.clear();
}

void Start(MPI_Request* request) {
  start(inactive_persistent(required(request, "request"), "request", -1));
}

void Startall(int count, MPI_Request handles[]) {
  std::ptrdiff_t index = 0;
  for (MPI_Request handle : array_of(handles, count, "array_of_requests")) {
    start(inactive_persistent(handle, "array_of_requests", index++));
  }
}

void Cancel(MPI_Request* request) {
  // Another thread may be waiting for it, and may complete it and clear the handle at any moment.
  MPI_Request handle = required(request, "request");
  const handle_hold held = hold_request(handle);
  mpi::request& target = request_of(handle);
  if (!target.active && !target.watched) return;
  if (target.how == request::style::task)
    return under_handler_of(target.comm, [&] { target.extra->task->cancel(); });
  // A send and a receive in one request cannot be cancelled together, so neither is.
  if (target.extra && !target.extra->sides.empty()) return;
  if (target.how == request::style::direct) core().cancel(target.work);
  if (target.how == request::style::buffered) {
    target.extra->sides.push_back(target.extra->buffered);
    core().cancel(target.extra->buffered->work);
  }
}

void Request_free(MPI_Request* request) {
  MPI_Request& handle = required(request, "request");
  mpi::request& target = request_of(handle);
  std::exception_ptr thrown;
  if (target.how == request::style::task) {
    under_handler_of(target.comm, [&] { target.extra->task->abandon(target.active); });
    try {
      if (!target.watched) target.extra->task->release();
    } catch (...) {
      thrown = std::current_exception();
    }
  }
  if (target.watched) {
    target.persistent = false; // So its callback frees it.
    requests.hide(handle);
  } else {
    if (!target.settled()) orphans.adopt(handle, target);
    requests.remove(handle);
  }
  handle = MPI_REQUEST_NULL;
  if (thrown) std::rethrow_exception(thrown);
}

bool has_active_receive(const communicator* comm, std::uint64_t context) {
  return requests.has([&](const request& each) {
    // In this order, since other threads may be working on other requests.
    return each.comm.get() == comm && comm->core_comm.context == context && !each.work.is_send() &&
           each.how == request::style::direct && (each.active || each.watched);
  });
}

} // namespace herald::mpi
