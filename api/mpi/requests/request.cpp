// Starting, cancelling and freeing requests.

#include "api/mpi/requests/request.hpp"

#include "api/mpi/point_to_point/buffered.hpp"
#include "api/mpi/point_to_point/probes.hpp"

namespace herald::mpi {

constinit handle_table<MPI_Request, request> requests;

namespace {

/// Requests that were freed while active. The core uses their memory until they settle.
class orphanage {
public:
  using entry = std::pair<MPI_Request, request*>;

  void adopt(MPI_Request handle, request& orphan) {
    const std::scoped_lock lock(mutex_);
    requests.disown(handle);
    orphans_.emplace_back(handle, &orphan);
    if (orphans_.size() < next_sweep_) return;
    std::erase_if(orphans_, [](const auto& each) {
      const bool settled = each.second->settled();
      if (settled) requests.remove(each.first);
      return settled;
    });
    next_sweep_ = 2 * orphans_.size() + 16; // So that sweeps cost a constant for each request.
  }

  /// Hands over those that come from a session.
  std::vector<entry> take(const session& origin) {
    const std::scoped_lock lock(mutex_);
    const auto taken = std::ranges::partition(orphans_, [&](const entry& each) {
      return !each.second->comm || each.second->comm->origin.get() != &origin;
    });
    std::vector<entry> all(taken.begin(), taken.end());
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

const actors::peer_failure* request::find_hindrance() const {
  const bool is_wildcard = how == style::direct && work.kind == actors::action::receive &&
                           work.match.wanted.source == actors::any_source;
  if (!is_wildcard || !active || work.done || work.errands != 0) return nullptr;
  return comm->team.failures->unacknowledged(comm->team, running_core->casualties());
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
    target.more().buffered = send_buffered(target.comm, target.work);
  if (target.how == request::style::task)
    under_handler_of(target.comm, [&] { target.extra->task->start(target.work); });
}

void finish_freed_requests(const session& origin) {
  for (const auto& [handle, orphan] : orphans.take(origin)) {
    while (const actors::operation* pending = orphan->first_pending()) {
      if (!core().wait_for(current_call, *pending)) fail_halted();
    }
    requests.remove(handle);
  }
}

void open_requests(int thread_level) {
  requests.share_between_threads(thread_level == MPI_THREAD_MULTIPLE);
}

void close_requests() {
  orphans.clear();
  requests.clear();
  close_messages();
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
  mpi::request& target = request_of(required(request, "request"));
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
    requests.disown(handle);
  } else if (target.settled()) {
    requests.remove(handle);
  } else {
    orphans.adopt(handle, target);
  }
  handle = MPI_REQUEST_NULL;
  if (thrown) std::rethrow_exception(thrown);
}

} // namespace herald::mpi
