// Receives, alone and paired with a send.

#include "api/mpi/point_to_point/transfer.hpp"
#include "api/mpi/requests/request.hpp"

namespace herald::mpi {
namespace {

using actors::action;

void prepare(const new_request& made, const memory::buffer& data, int source, int tag,
             const char* tag_name) {
  if (!prepare_receive(made->work, action::receive, data, source, tag, *made->comm, tag_name)) {
    made->how = request::style::null_peer;
  }
}

void receive_later(void* buf, MPI_Count count, MPI_Datatype datatype, int source, int tag,
                   MPI_Comm comm, MPI_Request* result, void (new_request::*finish)()) {
  const comm_ref& comm_ptr = comm_of(comm);
  const typed_data data = data_of(buf, count, datatype);
  new_request made(result, comm_ptr);
  made->keep(data);
  prepare(made, data.view, source, tag, "tag");
  (made.*finish)();
}

struct exchange {
  typed_data outgoing;
  int dest;
  int sendtag;
  typed_data incoming;
  int source;
  int recvtag;
  bool replaces = false; ///< The two share a buffer, so the send needs a copy.
};

void exchange_now(const exchange& both, const communicator& comm, MPI_Status* status) {
  side_send side;
  actors::operation& send = side.work;
  actors::operation receive;
  const bool sends = prepare_send(send, action::send, both.outgoing.view, both.dest, both.sendtag,
                                  comm, "sendtag");
  const bool receives = prepare_receive(receive, action::receive, both.incoming.view, both.source,
                                        both.recvtag, comm, "recvtag");
  if (sends && receives && both.replaces) side.take_copy(nullptr);
  if (both.source == MPI_ANY_SOURCE) comm.core_comm.guard(receive);
  // A peer should not wait for the receive to be posted, but one's own message goes straight in.
  const bool receives_first = receives && both.dest == comm.core_comm.rank;
  if (receives_first) core().submit(receive);
  if (sends) core().submit(send);
  if (receives && !receives_first) core().submit(receive);
  const auto halves = [&](actors::purpose::operations& out) {
    out.insert(out.end(), {&send, &receive});
    return true;
  };
  wait_until({current_call, actors::purpose::need::all, halves},
             [&] { return send.settled() && receive.settled(); });
  if (receives) {
    set_status(status, receive);
  } else {
    set_null_peer_status(status);
  }
  if (has_failed(receive)) throw failure_of(receive);
  if (has_failed(send)) throw failure_of(send);
}

void exchange_later(const exchange& both, const comm_ref& comm, MPI_Request* result) {
  new_request made(result, comm);
  made->keep(both.incoming);
  prepare(made, both.incoming.view, both.source, both.recvtag, "recvtag");
  const auto side = std::make_shared<side_send>();
  if (prepare_send(side->work, action::send, both.outgoing.view, both.dest, both.sendtag, *comm,
                   "sendtag")) {
    side->shape = both.outgoing.type->layout;
    if (both.replaces) side->take_copy(nullptr);
    made->more().sides.push_back(side);
    core().start(side->work);
  }
  made.start();
}

} // namespace

[[gnu::flatten]] void Recv(void* buf, MPI_Count count, MPI_Datatype datatype, int source, int tag,
                           MPI_Comm comm, MPI_Status* status) {
  const communicator& comm_ptr = *comm_of(comm);
  actors::operation receive;
  if (!prepare_receive(receive, action::receive, data_of(buf, count, datatype).view, source, tag,
                       comm_ptr)) {
    return set_null_peer_status(status);
  }
  if (source == MPI_ANY_SOURCE) comm_ptr.core_comm.guard(receive);
  perform(receive, status);
}

[[gnu::flatten]] void Irecv(void* buf, MPI_Count count, MPI_Datatype datatype, int source, int tag,
                            MPI_Comm comm, MPI_Request* request) {
  receive_later(buf, count, datatype, source, tag, comm, request, &new_request::start);
}

void Recv_init(void* buf, MPI_Count count, MPI_Datatype datatype, int source, int tag,
               MPI_Comm comm, MPI_Request* request) {
  receive_later(buf, count, datatype, source, tag, comm, request, &new_request::keep_for_later);
}

void Sendrecv(const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, int dest,
              int sendtag, void* recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, int source,
              int recvtag, MPI_Comm comm, MPI_Status* status) {
  const communicator& comm_ptr = *comm_of(comm);
  exchange_now({data_of(sendbuf, sendcount, sendtype, send_data), dest, sendtag,
                data_of(recvbuf, recvcount, recvtype, receive_data), source, recvtag},
               comm_ptr, status);
}

void Isendrecv(const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, int dest,
               int sendtag, void* recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, int source,
               int recvtag, MPI_Comm comm, MPI_Request* request) {
  const comm_ref& comm_ptr = comm_of(comm);
  exchange_later({data_of(sendbuf, sendcount, sendtype, send_data), dest, sendtag,
                  data_of(recvbuf, recvcount, recvtype, receive_data), source, recvtag},
                 comm_ptr, request);
}

void Sendrecv_replace(void* buf, MPI_Count count, MPI_Datatype datatype, int dest, int sendtag,
                      int source, int recvtag, MPI_Comm comm, MPI_Status* status) {
  const communicator& comm_ptr = *comm_of(comm);
  const typed_data data = data_of(buf, count, datatype);
  exchange_now({data, dest, sendtag, data, source, recvtag, true}, comm_ptr, status);
}

void Isendrecv_replace(void* buf, MPI_Count count, MPI_Datatype datatype, int dest, int sendtag,
                       int source, int recvtag, MPI_Comm comm, MPI_Request* request) {
  const comm_ref& comm_ptr = comm_of(comm);
  const typed_data data = data_of(buf, count, datatype);
  exchange_later({data, dest, sendtag, data, source, recvtag, true}, comm_ptr, request);
}

} // namespace herald::mpi
