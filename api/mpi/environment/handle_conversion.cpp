// Handles and addresses as integers. Every handle fits 32 bits, so nothing is looked up.

#include "api/mpi/common/handle_table.hpp"

namespace herald::mpi {
namespace {

int to_int(const void* handle) {
  return static_cast<int>(number_in(handle));
}

template <class Handle>
Handle from_int(int number) {
  return reinterpret_cast<Handle>(std::uintptr_t{static_cast<std::uint32_t>(number)});
}

} // namespace

int Comm_toint(MPI_Comm comm) {
  return to_int(comm);
}
MPI_Comm Comm_fromint(int comm) {
  return from_int<MPI_Comm>(comm);
}
int Errhandler_toint(MPI_Errhandler errhandler) {
  return to_int(errhandler);
}
MPI_Errhandler Errhandler_fromint(int errhandler) {
  return from_int<MPI_Errhandler>(errhandler);
}
int File_toint(MPI_File file) {
  return to_int(file);
}
MPI_File File_fromint(int file) {
  return from_int<MPI_File>(file);
}
int Group_toint(MPI_Group group) {
  return to_int(group);
}
MPI_Group Group_fromint(int group) {
  return from_int<MPI_Group>(group);
}
int Info_toint(MPI_Info info) {
  return to_int(info);
}
MPI_Info Info_fromint(int info) {
  return from_int<MPI_Info>(info);
}
int Message_toint(MPI_Message message) {
  return to_int(message);
}
MPI_Message Message_fromint(int message) {
  return from_int<MPI_Message>(message);
}
int Op_toint(MPI_Op op) {
  return to_int(op);
}
MPI_Op Op_fromint(int op) {
  return from_int<MPI_Op>(op);
}
int Request_toint(MPI_Request request) {
  return to_int(request);
}
MPI_Request Request_fromint(int request) {
  return from_int<MPI_Request>(request);
}
int Session_toint(MPI_Session session) {
  return to_int(session);
}
MPI_Session Session_fromint(int session) {
  return from_int<MPI_Session>(session);
}
int Type_toint(MPI_Datatype datatype) {
  return to_int(datatype);
}
MPI_Datatype Type_fromint(int datatype) {
  return from_int<MPI_Datatype>(datatype);
}
int Win_toint(MPI_Win win) {
  return to_int(win);
}
MPI_Win Win_fromint(int win) {
  return from_int<MPI_Win>(win);
}

MPI_Aint Aint_add(MPI_Aint base, MPI_Aint disp) {
  return static_cast<MPI_Aint>(static_cast<std::uintptr_t>(base) +
                               static_cast<std::uintptr_t>(disp));
}

MPI_Aint Aint_diff(MPI_Aint addr1, MPI_Aint addr2) {
  return static_cast<MPI_Aint>(static_cast<std::uintptr_t>(addr1) -
                               static_cast<std::uintptr_t>(addr2));
}

} // namespace herald::mpi
