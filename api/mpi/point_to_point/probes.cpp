// Probes, matched probes, and the receives of matched messages.

#include "api/mpi/point_to_point/probes.hpp"

#include "api/mpi/point_to_point/transfer.hpp"
#include "api/mpi/requests/request.hpp"

namespace herald::mpi {
namespace {

using actors::action;

struct matched_message {
  actors::held_message* held;
  comm_ref comm;
};

constinit handle_table<MPI_Message, matched_message> messages;

/// Returns false if there is no such message yet. A matched probe passes `message`.
bool probe(action kind, int source, int tag, MPI_Comm comm, MPI_Message* message,
           MPI_Status* status) {
  const comm_ref& comm_ptr = comm_of(comm);
  actors::operation look;
  if (!prepare_receive(look, kind, {}, source, tag, *comm_ptr)) {
    if (message != nullptr) *message = MPI_MESSAGE_NO_PROC;
    set_null_peer_status(status);
    return true;
  }
  if (kind == action::try_probe || kind == action::try_claim) core().poll({current_call, look});
  if (source == MPI_ANY_SOURCE) comm_ptr->core_comm.guard(look);
  perform(look, MPI_STATUS_IGNORE);
  if (look.result == actors::outcome::nothing_waiting) return false;
  set_status(status, look);
  if (message != nullptr) *message = messages.add(matched_message{look.claimed, comm_ptr}).handle;
  return true;
}

const matched_message& message_of(MPI_Message handle) {
  core();
  const matched_message* found = messages.find(handle);
  if (found == nullptr)
    fail_handle(MPI_ERR_REQUEST, "message", handle == MPI_MESSAGE_NULL, "MPI_MESSAGE_NULL");
  return *found;
}

} // namespace

const comm_ref* communicator_of_message(MPI_Message handle) {
  const matched_message* found = messages.find(handle);
  return found != nullptr ? &found->comm : nullptr;
}

void close_messages() {
  messages.clear();
}

void Probe(int source, int tag, MPI_Comm comm, MPI_Status* status) {
  probe(action::probe, source, tag, comm, nullptr, status);
}

void Iprobe(int source, int tag, MPI_Comm comm, int* flag, MPI_Status* status) {
  int& found = required(flag, "flag");
  found = probe(action::try_probe, source, tag, comm, nullptr, status);
}

void Mprobe(int source, int tag, MPI_Comm comm, MPI_Message* message, MPI_Status* status) {
  probe(action::claim, source, tag, comm, &required(message, "message"), status);
}

void Improbe(int source, int tag, MPI_Comm comm, int* flag, MPI_Message* message,
             MPI_Status* status) {
  int& found = required(flag, "flag");
  required(message, "message") = MPI_MESSAGE_NULL;
  found = probe(action::try_claim, source, tag, comm, message, status);
}

void Imrecv(void* buf, MPI_Count count, MPI_Datatype datatype, MPI_Message* message,
            MPI_Request* request) {
  MPI_Message& handle = required(message, "message");
  const bool from_nobody = handle == MPI_MESSAGE_NO_PROC;
  const typed_data data = data_of(buf, count, datatype);
  new_request made(request, from_nobody ? nullptr : message_of(handle).comm);
  made->keep(data);
  if (from_nobody) {
    made->how = request::style::null_peer;
  } else {
    made->work.kind = action::receive_claimed;
    made->work.claimed = message_of(handle).held;
    made->work.data = data.view.simplified();
    messages.remove(handle);
  }
  handle = MPI_MESSAGE_NULL;
  made.start();
}

void Mrecv(void* buf, MPI_Count count, MPI_Datatype datatype, MPI_Message* message,
           MPI_Status* status) {
  MPI_Request request = MPI_REQUEST_NULL;
  Imrecv(buf, count, datatype, message, &request);
  Wait(&request, status);
}

} // namespace herald::mpi
