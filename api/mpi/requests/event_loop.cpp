// MPI in an event loop, and beside the C++ interface.

#include "api/mpi/requests/event_loop.hpp"

#include <herald/mpi.hpp>

#include "api/cpp/queue_state.hpp"
#include "api/mpi/errors/boundary.hpp"
#include "api/mpi/requests/request.hpp"

namespace herald::mpi {
namespace {

std::mutex queue_mutex; ///< Guards the making of the queue, and of communicators' C++ sides.

/// Made on first use. Not a smart pointer, since no callback may run after `main` has returned.
std::atomic<completion_queue*> the_queue = nullptr;

herald::communicator cpp_side_of(communicator& comm) {
  if (!comm.cpp_side) {
    comm.cpp_side = std::make_shared<detail::communicator_state>(running_runtime(), comm.core_comm);
    comm.cpp_side->has_mpi_receive =
        std::bind_front(has_active_receive, &comm, comm.core_comm.context);
    core().set_one_caller(false); // Any thread may use the C++ interface.
  }
  return detail::access::make<herald::communicator>(comm.cpp_side);
}

completion_queue& queue() {
  core();
  if (the_queue == nullptr) [[unlikely]] {
    const std::scoped_lock lock(queue_mutex);
    if (the_queue == nullptr) {
      communicator alone(core().self(), {}); // A program may have no communicator of its own.
      the_queue = new completion_queue(completion_queue::open(cpp_side_of(alone)).value());
    }
  }
  return *the_queue;
}

/// Waits for each of a request's operations in turn, and then calls the user.
class request_callback final : public actors::completion {
public:
  request_callback(MPI_Request handle, request* target, MPIX_Completion_function* function,
                   void* data)
      : handle_(handle), target_(target), function_(function), data_(data) {}

  actors::operation* next_subject() const override {
    return target_ != nullptr ? target_->first_pending() : nullptr;
  }

  void run() override {
    const std::unique_ptr<request_callback> self(this);
    MPI_Status status;
    set_empty_status(&status);
    if (target_ != nullptr) {
      status.MPI_ERROR = boundary("MPIX_Request_on_complete", MPI_COMM_NULL,
                                  [&] { complete_watched(handle_, *target_, &status); });
    }
    function_(&status, data_);
  }

  ~request_callback() override = default;

private:
  MPI_Request handle_;
  request* target_; ///< Null if there is nothing to wait for.
  MPIX_Completion_function* function_;
  void* data_;
};

} // namespace

bool in_completion_callback() {
  return the_queue != nullptr && detail::access::state(*the_queue)->running();
}

void close_event_loop() {
  delete the_queue; // Its last callbacks may still add to it.
  the_queue = nullptr;
}

void Progress_fd(int* fd) {
  required(fd, "fd") = queue().fd();
}

void Progress_poll(int* callbacks_run) {
  const std::size_t count = queue().poll();
  if (callbacks_run != nullptr) *callbacks_run = static_cast<int>(count);
  if (count == 0 && core().halted()) fail_halted();
}

void Request_on_complete(MPI_Request* request, MPIX_Completion_function* callback, void* data) {
  MPI_Request& handle = required(request, "request");
  required(callback, "callback");
  mpi::request* target = active_request(handle);
  detail::queue_state& list = *detail::access::state(queue());
  auto* item = new request_callback(handle, target, callback, data);
  if (target != nullptr) {
    target->active = false;
    target->watched = true;
    if (!target->persistent) handle = MPI_REQUEST_NULL;
  }
  if (actors::operation* pending = item->next_subject()) return list.watch(*pending, *item);
  list.post(*item);
}

} // namespace herald::mpi

namespace herald {

result<communicator> from_mpi(MPI_Comm comm) {
  try {
    const std::scoped_lock lock(mpi::queue_mutex);
    return mpi::cpp_side_of(mpi::intracomm_of(comm));
  } catch (const mpi::failure& cause) {
    return error(cause.code == MPI_ERR_COMM ? errc::invalid_argument : errc::stopped, cause.what());
  }
}

completion_queue& mpi_queue() {
  try {
    return mpi::queue();
  } catch (const mpi::failure& cause) {
    throw bad_result({errc::stopped, cause.what()});
  }
}

result<snapshot> mpi_snapshot() {
  try {
    mpi::core();
    return mpi::running_runtime()->take_snapshot();
  } catch (const mpi::failure& cause) {
    return error(errc::stopped, cause.what());
  }
}

} // namespace herald
