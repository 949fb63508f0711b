// The buffers behind buffered sends.

#include "api/mpi/point_to_point/buffered.hpp"

#include <map>

#include "api/mpi/sessions/session.hpp"

namespace herald::mpi {

/// Memory that the user has attached, and the sends whose data is in it. Only data goes there, so
/// MPI_BSEND_OVERHEAD is never needed.
class send_buffer {
public:
  send_buffer(void* start, std::size_t bytes) : start_(start), bytes_(bytes) {}

  void* start() const { return start_; }
  std::size_t bytes() const { return bytes_; }

  /// Finds room for a send, copies its data there and starts it. Returns false if there is none.
  bool try_send(const std::shared_ptr<side_send>& send) {
    const std::scoped_lock lock(mutex_);
    const std::size_t size = send->work.data.size;
    std::size_t offset = sends_.empty() ? 0 : end_of(*sends_.rbegin());
    if (sends_.size() >= next_sweep_ || !fits(offset, size)) {
      std::erase_if(sends_, [](const auto& each) { return each.second->work.settled(); });
      next_sweep_ = 2 * sends_.size() + 16;
      offset = first_gap(size);
    }
    if (!fits(offset, size)) return false;
    send->take_copy(automatic() ? nullptr : static_cast<std::byte*>(start_) + offset);
    sends_.emplace(offset, send);
    core().start(send->work);
    return true;
  }

  std::vector<std::shared_ptr<side_send>> unfinished() {
    const std::scoped_lock lock(mutex_);
    std::vector<std::shared_ptr<side_send>> all;
    for (const auto& [offset, send] : sends_) {
      if (!send->work.settled()) all.push_back(send);
    }
    return all;
  }

private:
  using by_offset = std::multimap<std::size_t, std::shared_ptr<side_send>>;

  static std::size_t end_of(const by_offset::value_type& entry) {
    return entry.first + entry.second->work.data.size;
  }

  bool automatic() const { return start_ == MPI_BUFFER_AUTOMATIC; }
  bool fits(std::size_t offset, std::size_t size) const {
    return automatic() || size <= bytes_ - offset;
  }

  std::size_t first_gap(std::size_t size) const {
    std::size_t offset = 0;
    for (const auto& each : sends_) {
      if (each.first > offset && each.first - offset >= size) break;
      offset = std::max(offset, end_of(each));
    }
    return offset;
  }

  void* start_;
  std::size_t bytes_;
  std::mutex mutex_;
  by_offset sends_;
  std::size_t next_sweep_ = 0;
};

namespace {

using buffer_ref = std::shared_ptr<send_buffer>;

buffer_ref process_buffer;

buffer_ref& buffer_of_process() {
  core();
  return process_buffer;
}

const buffer_ref& buffer_for(const communicator& comm) {
  if (comm.buffer) return comm.buffer;
  return comm.origin && comm.origin->buffer ? comm.origin->buffer : process_buffer;
}

void attach(buffer_ref& slot, void* buffer, MPI_Count size) {
  if (slot) fail(MPI_ERR_BUFFER, "a buffer is attached already");
  if (buffer == MPI_BUFFER_AUTOMATIC) size = 0;
  if (size < 0) fail(MPI_ERR_ARG, "size is {}, but must not be negative", size);
  if (buffer == nullptr && size != 0) fail(MPI_ERR_BUFFER, "buffer is a null pointer");
  slot = std::make_shared<send_buffer>(buffer, static_cast<std::size_t>(size));
}

void start_flush(const buffer_ref& slot, const comm_ref& comm, MPI_Request* result) {
  new_request made(result, comm);
  made->how = request::style::sides_only;
  if (slot) made->more().sides = slot->unfinished();
  made.start();
}

void flush(const buffer_ref& slot, const comm_ref& comm) {
  MPI_Request request = MPI_REQUEST_NULL;
  start_flush(slot, comm, &request);
  Wait(&request, MPI_STATUS_IGNORE);
}

template <class Count>
void detach(buffer_ref& slot, const comm_ref& comm, void* buffer_addr, Count* size) {
  void*& address = required(static_cast<void**>(buffer_addr), "buffer_addr");
  required(size, "size") = slot ? or_undefined<Count>(slot->bytes()) : 0;
  address = slot ? slot->start() : nullptr;
  flush(std::exchange(slot, nullptr), comm);
}

} // namespace

std::shared_ptr<side_send> send_buffered(const comm_ref& comm, const actors::operation& model) {
  const buffer_ref& buffer = buffer_for(*comm);
  auto send = std::make_shared<side_send>();
  send->work.peer = model.peer;
  send->work.match = model.match;
  send->work.data = model.data;
  if (buffer && buffer->try_send(send)) return send;
  core().poll(); // Earlier sends may be about to finish.
  if (buffer && buffer->try_send(send)) return send;
  throw failure(MPI_ERR_BUFFER,
                buffer ? fmt::format("the attached buffer of {} bytes has no room for {} more",
                                     buffer->bytes(), model.data.size)
                       : "no buffer is attached; call MPI_Buffer_attach first",
                comm);
}

void close_buffered_sends() {
  process_buffer.reset();
}

void Buffer_attach(void* buffer, MPI_Count size) {
  attach(buffer_of_process(), buffer, size);
}
void Buffer_flush() {
  flush(buffer_of_process(), world);
}
void Buffer_iflush(MPI_Request* request) {
  start_flush(buffer_of_process(), world, request);
}
void Buffer_detach(void* buffer_addr, int* size) {
  detach(buffer_of_process(), world, buffer_addr, size);
}
void Buffer_detach(void* buffer_addr, MPI_Count* size) {
  detach(buffer_of_process(), world, buffer_addr, size);
}

void Comm_attach_buffer(MPI_Comm comm, void* buffer, MPI_Count size) {
  attach(comm_of(comm)->buffer, buffer, size);
}
void Comm_flush_buffer(MPI_Comm comm) {
  flush(comm_of(comm)->buffer, comm_of(comm));
}
void Comm_iflush_buffer(MPI_Comm comm, MPI_Request* request) {
  start_flush(comm_of(comm)->buffer, comm_of(comm), request);
}
void Comm_detach_buffer(MPI_Comm comm, void* buffer_addr, int* size) {
  detach(comm_of(comm)->buffer, comm_of(comm), buffer_addr, size);
}
void Comm_detach_buffer(MPI_Comm comm, void* buffer_addr, MPI_Count* size) {
  detach(comm_of(comm)->buffer, comm_of(comm), buffer_addr, size);
}

void Session_attach_buffer(MPI_Session session, void* buffer, MPI_Count size) {
  attach(session_of(session)->buffer, buffer, size);
}
void Session_flush_buffer(MPI_Session session) {
  flush(session_of(session)->buffer, nullptr);
}
void Session_iflush_buffer(MPI_Session session, MPI_Request* request) {
  start_flush(session_of(session)->buffer, nullptr, request);
}
void Session_detach_buffer(MPI_Session session, void* buffer_addr, int* size) {
  detach(session_of(session)->buffer, nullptr, buffer_addr, size);
}
void Session_detach_buffer(MPI_Session session, void* buffer_addr, MPI_Count* size) {
  detach(session_of(session)->buffer, nullptr, buffer_addr, size);
}

} // namespace herald::mpi
