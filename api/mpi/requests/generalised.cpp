// Generalised requests, whose work the program does itself.

#include <unordered_map>

#include "api/mpi/requests/request.hpp"

namespace herald::mpi {
namespace {

struct request_callbacks {
  MPI_Grequest_query_function* query_fn;
  MPI_Grequest_free_function* free_fn;
  MPI_Grequest_cancel_function* cancel_fn;
  void* extra_state;

  static void check(int code, const char* name) {
    if (code != MPI_SUCCESS) fail(code, "the request's {} returned {}", name, code);
  }

  void free() const {
    if (free_fn != nullptr) check(free_fn(extra_state), "free_fn");
  }
};

/// A request that MPI_Grequest_complete has yet to be called for.
struct incomplete_request {
  request_callbacks callbacks;
  actors::operation* receipt;
  bool freed = false;
};

/// By handle, because the program completes a freed request through a handle that has gone stale.
std::unordered_map<MPI_Request, incomplete_request> incomplete_requests;
std::mutex incomplete_mutex;

class generalised_task final : public task {
public:
  generalised_task(MPI_Request handle, const request_callbacks& callbacks)
      : handle_(handle), callbacks_(callbacks) {}

  void start(actors::operation& receipt) override {
    {
      const std::scoped_lock lock(incomplete_mutex);
      incomplete_requests.insert_or_assign(handle_, incomplete_request{callbacks_, &receipt});
    }
    core().issue(receipt);
  }

  void describe(MPI_Status* status) override {
    if (callbacks_.query_fn == nullptr) return;
    MPI_Status ignored{};
    request_callbacks::check(callbacks_.query_fn(callbacks_.extra_state,
                                                 status != MPI_STATUS_IGNORE ? status : &ignored),
                             "query_fn");
  }

  void conclude() override { callbacks_.free(); }

  void cancel() override {
    if (callbacks_.cancel_fn == nullptr) return;
    std::unique_lock lock(incomplete_mutex);
    const bool complete = !incomplete_requests.contains(handle_);
    lock.unlock();
    request_callbacks::check(callbacks_.cancel_fn(callbacks_.extra_state, complete ? 1 : 0),
                             "cancel_fn");
  }

  void abandon(bool /*is_active*/) override {}

  /// `free_fn` runs in MPI_Request_free or in MPI_Grequest_complete, whichever comes last.
  void release() override {
    std::unique_lock lock(incomplete_mutex);
    if (const auto found = incomplete_requests.find(handle_); found != incomplete_requests.end()) {
      found->second.freed = true;
      return;
    }
    lock.unlock();
    callbacks_.free();
  }

private:
  MPI_Request handle_;
  request_callbacks callbacks_;
};

incomplete_request take_incomplete(MPI_Request handle) {
  const std::scoped_lock lock(incomplete_mutex);
  if (const auto found = incomplete_requests.extract(handle)) return found.mapped();
  request_of(handle);
  fail(MPI_ERR_REQUEST, "request is complete already, or is not a generalised request");
}

} // namespace

void Grequest_start(MPI_Grequest_query_function* query_fn, MPI_Grequest_free_function* free_fn,
                    MPI_Grequest_cancel_function* cancel_fn, void* extra_state,
                    MPI_Request* request) {
  core();
  new_request made(request, nullptr);
  made.assign(std::make_unique<generalised_task>(
      made.handle(), request_callbacks{query_fn, free_fn, cancel_fn, extra_state}));
  made.start();
}

void Grequest_complete(MPI_Request request) {
  actors::core& runtime = core();
  const incomplete_request ended = take_incomplete(request);
  runtime.redeem(*ended.receipt);
  if (ended.freed) ended.callbacks.free();
}

} // namespace herald::mpi
