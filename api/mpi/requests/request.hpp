#pragma once

#include <vector>

#include "api/mpi/communicators/communicator.hpp"
#include "api/mpi/datatypes/array_section.hpp"
#include "api/mpi/datatypes/datatype.hpp"
#include "api/mpi/requests/status.hpp"
#include "api/mpi/requests/task.hpp"

namespace herald::mpi {

/// A send that goes on beside a request, or with none: a buffered send, or half of MPI_Isendrecv.
struct side_send {
  actors::operation work;
  std::unique_ptr<std::byte[]> copy; ///< Its data, where that is in no buffer of the user's.
  std::shared_ptr<const memory::layout> shape;

  /// Packs the data into `place`, or into memory of its own if that is null, and sends that
  /// instead.
  void take_copy(std::byte* place);
};

struct request;

/// Hears that a request is complete, and may hear it again before the request is next started.
class request_observer {
public:
  request_observer() = default;
  request_observer(const request_observer&) = delete;
  request_observer& operator=(const request_observer&) = delete;
  virtual ~request_observer() = default;

  virtual void on_complete(const request& done) = 0;
};

struct request {
  enum class style : std::uint8_t {
    direct,    ///< `work` is started as it is.
    buffered,  ///< `work` is the model for a buffered send.
    null_peer, ///< There is nothing to do, and the status says so.
    sides_only,
    task, ///< `work` is the receipt for a task.
  };

  /// What few requests need, kept apart so that the others are quick to make and to free.
  struct extras {
    std::shared_ptr<const memory::layout> shape;
    std::vector<std::shared_ptr<side_send>> sides;     ///< These must settle as well.
    std::shared_ptr<side_send> buffered;               ///< This need not, unless it is cancelled.
    std::vector<std::shared_ptr<section_copy>> staged; ///< What the task works on, for Fortran.
    std::unique_ptr<mpi::task> task;
    std::unique_ptr<request_observer> observer;

    /// For the `buffered` style: copies the data of `model`, and starts to send the copy.
    std::shared_ptr<side_send> (*send_copy)(const comm_ref& comm,
                                            const actors::operation& model) = nullptr;

    [[gnu::noinline]] ~extras();
    [[gnu::noinline]] bool settled() const;
  };

  explicit request(comm_ref owner) : comm(std::move(owner)) {}

  bool settled() const { return work.settled() && (!extra || extra->settled()); }

  bool has_simply_succeeded() const {
    return active && how == style::direct && !extra && work.settled() && !has_failed(work);
  }

  /// The failure that keeps a receive from any source from being waited for, if there is one.
  const actors::peer_failure* blocking_failure() const {
    return running_core->failed().size() != 0 ? find_blocking_failure() : nullptr;
  }

  /// True if a wait for it is over.
  bool is_due() const { return settled() || blocking_failure() != nullptr; }

  /// One of its operations that has not settled, if there is any.
  actors::operation* first_pending();

  [[gnu::noinline]] extras& more();

  /// Keeps the data's layout past MPI_Type_free.
  void keep(const typed_data& data) {
    if (!data.view.contiguous()) [[unlikely]]
      more().shape = data.type->layout;
  }

  actors::operation work;
  style how = style::direct;
  bool persistent = false;
  bool active = false;
  bool watched = false; ///< A callback will complete it, so it is not `active` for the wait family.
  comm_ref comm;        ///< Null if it belongs to no communicator.
  std::unique_ptr<extras> extra;

private:
  [[gnu::cold, gnu::noinline]] const actors::peer_failure* find_blocking_failure() const;
};

extern constinit handle_table<MPI_Request, request> requests;

/// A request under construction. It is freed again unless the call gets as far as giving it out.
class new_request {
public:
  new_request(MPI_Request* result, const comm_ref& comm)
      : result_(required(result, "request")), entry_(requests.add(comm)) {}
  new_request(const new_request&) = delete;
  new_request& operator=(const new_request&) = delete;
  ~new_request() {
    if (!given_) [[unlikely]]
      requests.remove(entry_.handle);
  }

  request* operator->() const { return &entry_.object; }
  MPI_Request handle() const { return entry_.handle; }

  /// Makes it the request for a task.
  void assign(std::unique_ptr<task> job) const {
    entry_.object.how = request::style::task;
    entry_.object.more().task = std::move(job);
  }

  void start();

  void keep_for_later() {
    entry_.object.persistent = true;
    give();
  }

private:
  void give() {
    result_ = entry_.handle;
    given_ = true;
  }

  MPI_Request& result_;
  decltype(requests)::entry entry_;
  bool given_ = false;
};

/// Keeps a request while this call waits for it or acts on it, if another thread could free it.
inline handle_hold hold_request(MPI_Request handle) {
  return handles_are_shared() ? requests.keep(handle) : handle_hold();
}

[[noreturn, gnu::noinline]] void fail_request(MPI_Request handle, const char* name,
                                              std::ptrdiff_t index);

/// `index` is the handle's place in the array `name`, if it is in one.
inline request& request_of(MPI_Request handle, const char* name = "request",
                           std::ptrdiff_t index = -1) {
  request* found = requests.find(handle);
  if (found == nullptr) [[unlikely]]
    fail_request(handle, name, index);
  return *found;
}

[[noreturn, gnu::noinline]] void fail_state(const request& target, const char* name,
                                            std::ptrdiff_t index, const char* state);

/// The request behind a handle, or null if the handle is null or its request is inactive.
inline request* active_request(MPI_Request handle, const char* name = "request",
                               std::ptrdiff_t index = -1) {
  if (handle == MPI_REQUEST_NULL) return nullptr;
  request& found = request_of(handle, name, index);
  if (found.active) [[likely]]
    return &found;
  if (found.watched) fail_state(found, name, index, "waiting for its callback");
  return nullptr;
}

/// Completes a watched request as a wait would, and throws its failure if it has one.
void complete_watched(MPI_Request handle, request& done, MPI_Status* status);

[[gnu::noinline]] void start_indirect(request& target);

inline void start(request& target) {
  if (target.how == request::style::direct) [[likely]] {
    core().start(target.work);
  } else {
    start_indirect(target);
  }
  target.active = true;
}

inline void new_request::start() {
  mpi::start(entry_.object);
  give();
}

/// Waits for the requests on a session's communicators that were freed while active.
void finish_freed_requests(const session& origin);

/// True while the program has yet to complete a receive on a communicator, which may have been
/// freed.
bool has_active_receive(const communicator* comm, std::uint64_t context);

void close_requests();

} // namespace herald::mpi
