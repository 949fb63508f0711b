// The four send modes, each blocking, nonblocking and persistent. A ready send is a standard one.

#include "api/mpi/point_to_point/buffered.hpp"
#include "api/mpi/point_to_point/transfer.hpp"
#include "api/mpi/requests/request.hpp"

namespace herald::mpi {
namespace {

using actors::action;

enum class mode { standard, synchronous, buffered };

struct send_arguments {
  const void* buf;
  MPI_Count count;
  MPI_Datatype datatype;
  int dest;
  int tag;
  MPI_Comm comm;
};

constexpr action action_for(mode how) {
  return how == mode::synchronous ? action::send_synchronous : action::send;
}

/// Most small messages leave before there is an operation for them.
bool try_at_once(const memory::buffer& data, int dest, int tag,
                 const actors::communicator& core_comm) {
  return tag >= 0 && core_comm.members.contains(dest) && data.contiguous() &&
         core().try_send(core_comm.members.peer(dest),
                         {core_comm.context, static_cast<std::uint64_t>(tag), core_comm.rank},
                         data);
}

template <mode How>
void send_now(const send_arguments& a) {
  const comm_ref& comm = comm_of(a.comm);
  const memory::buffer data = data_of(a.buf, a.count, a.datatype).view;
  if (How == mode::standard && try_at_once(data, a.dest, a.tag, comm->core_comm)) return;
  actors::operation send;
  if (!prepare_send(send, action_for(How), data, a.dest, a.tag, *comm)) return;
  if constexpr (How == mode::buffered) {
    send_buffered(comm, send);
  } else {
    perform(send, MPI_STATUS_IGNORE);
  }
}

/// `Then` is `start` or `keep_for_later`.
template <mode How, auto Then>
void send_later(const send_arguments& a, MPI_Request* result) {
  const comm_ref& comm = comm_of(a.comm);
  const typed_data data = data_of(a.buf, a.count, a.datatype);
  new_request made(result, comm);
  made->keep(data);
  if (How == mode::buffered) {
    made->how = request::style::buffered;
    made->more().send_copy = send_buffered;
  }
  if (!prepare_send(made->work, action_for(How), data.view, a.dest, a.tag, *comm))
    made->how = request::style::null_peer;
  (made.*Then)();
}

constexpr auto started = &new_request::start;
constexpr auto persistent = &new_request::keep_for_later;

} // namespace

// The two calls that most programs use are flattened, and so keep their arguments in registers.

[[gnu::flatten]] void Send(const void* buf, MPI_Count count, MPI_Datatype datatype, int dest,
                           int tag, MPI_Comm comm) {
  send_now<mode::standard>({buf, count, datatype, dest, tag, comm});
}

void Ssend(const void* buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
           MPI_Comm comm) {
  send_now<mode::synchronous>({buf, count, datatype, dest, tag, comm});
}

void Bsend(const void* buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
           MPI_Comm comm) {
  send_now<mode::buffered>({buf, count, datatype, dest, tag, comm});
}

void Rsend(const void* buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
           MPI_Comm comm) {
  send_now<mode::standard>({buf, count, datatype, dest, tag, comm});
}

[[gnu::flatten]] void Isend(const void* buf, MPI_Count count, MPI_Datatype datatype, int dest,
                            int tag, MPI_Comm comm, MPI_Request* request) {
  send_later<mode::standard, started>({buf, count, datatype, dest, tag, comm}, request);
}

void Issend(const void* buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
            MPI_Comm comm, MPI_Request* request) {
  send_later<mode::synchronous, started>({buf, count, datatype, dest, tag, comm}, request);
}

void Ibsend(const void* buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
            MPI_Comm comm, MPI_Request* request) {
  send_later<mode::buffered, started>({buf, count, datatype, dest, tag, comm}, request);
}

void Irsend(const void* buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
            MPI_Comm comm, MPI_Request* request) {
  send_later<mode::standard, started>({buf, count, datatype, dest, tag, comm}, request);
}

void Send_init(const void* buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
               MPI_Comm comm, MPI_Request* request) {
  send_later<mode::standard, persistent>({buf, count, datatype, dest, tag, comm}, request);
}

void Ssend_init(const void* buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                MPI_Comm comm, MPI_Request* request) {
  send_later<mode::synchronous, persistent>({buf, count, datatype, dest, tag, comm}, request);
}

void Bsend_init(const void* buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                MPI_Comm comm, MPI_Request* request) {
  send_later<mode::buffered, persistent>({buf, count, datatype, dest, tag, comm}, request);
}

void Rsend_init(const void* buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                MPI_Comm comm, MPI_Request* request) {
  send_later<mode::standard, persistent>({buf, count, datatype, dest, tag, comm}, request);
}

} // namespace herald::mpi
