// The collectives that only move data.

#include "api/mpi/collectives/forms.hpp"

namespace herald::mpi {
namespace collectives {
namespace {

void barrier(call& it) {
  if (!it.takes<&actors::shm_collectives::barrier>()) algorithm::barrier(it.plan);
}

void bcast(call& it, void* base, MPI_Count count, MPI_Datatype datatype, int root) {
  const rooted role = it.root_of(root);
  const buffer data =
      role.is_root || role.has_part
          ? it.data(base, count, datatype, {"buffer", "count", "datatype", !role.is_root})
          : buffer{};
  algorithm::broadcast(it.plan, data, role.root);
}

/// A rank's own part in a gather or a scatter. Only the root's may lie in place among `all`.
own_data own_part(call& it, const rooted& role, const parts& all, const void* base, MPI_Count count,
                  MPI_Datatype type, const data_names& names) {
  if (!role.has_part) return std::nullopt;
  if (!role.is_root) return it.data(base, count, type, names);
  const own_data mine = it.own(base, count, type, names);
  it.check_apart(mine, all);
  return mine;
}

void gather(call& it, const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
            void* recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, int root) {
  const rooted role = it.root_of(root);
  parts all;
  if (role.is_root) all = it.equal_parts(recvbuf, recvcount, recvtype, receive_data);
  const own_data mine = own_part(it, role, all, sendbuf, sendcount, sendtype, send_data);
  algorithm::gather(it.plan, mine, all, role.root);
}

template <class Int>
void gatherv(call& it, const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
             void* recvbuf, const Int* recvcounts, const Int* displs, MPI_Datatype recvtype,
             int root) {
  const rooted role = it.root_of(root);
  parts all;
  if (role.is_root)
    all = it.listed_parts(it.comm.size(), recvbuf, recvcounts, displs, recvtype, received_list);
  const own_data mine = own_part(it, role, all, sendbuf, sendcount, sendtype, send_data);
  algorithm::gatherv(it.plan, mine, all, role.root);
}

void scatter(call& it, const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
             void* recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, int root) {
  const rooted role = it.root_of(root);
  parts all;
  if (role.is_root) all = it.equal_parts(sendbuf, sendcount, sendtype, send_data);
  const own_data mine = own_part(it, role, all, recvbuf, recvcount, recvtype, receive_data);
  algorithm::scatter(it.plan, all, mine, role.root);
}

template <class Int>
void scatterv(call& it, const void* sendbuf, const Int* sendcounts, const Int* displs,
              MPI_Datatype sendtype, void* recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
              int root) {
  const rooted role = it.root_of(root);
  parts all;
  if (role.is_root)
    all = it.listed_parts(it.comm.size(), sendbuf, sendcounts, displs, sendtype, sent_list);
  const own_data mine = own_part(it, role, all, recvbuf, recvcount, recvtype, receive_data);
  algorithm::scatterv(it.plan, all, mine, role.root);
}

/// A check lets ranks differ in how much they know of the data's type, which only messages allow.
bool suits_notes(const call& it, const parts& incoming) {
  return incoming.are_equal() && !it.is_inter() && !calls_are_checked;
}

void gather_to_all(call& it, const own_data& mine, const parts& all) {
  it.check_apart(mine, all);
  if (suits_notes(it, all) &&
      it.takes<&actors::shm_collectives::allgather>(mine.value_or(all[it.rank()]), all))
    return;
  algorithm::allgather(it.plan, mine, all);
}

void allgather(call& it, const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
               void* recvbuf, MPI_Count recvcount, MPI_Datatype recvtype) {
  const own_data mine = it.own(sendbuf, sendcount, sendtype, send_data);
  gather_to_all(it, mine, it.equal_parts(recvbuf, recvcount, recvtype, receive_data));
}

template <class Int>
void allgatherv(call& it, const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                void* recvbuf, const Int* recvcounts, const Int* displs, MPI_Datatype recvtype) {
  const own_data mine = it.own(sendbuf, sendcount, sendtype, send_data);
  gather_to_all(
      it, mine,
      it.listed_parts(it.comm.size(), recvbuf, recvcounts, displs, recvtype, received_list));
}

void exchange_with_all(call& it, const std::optional<parts>& outgoing, const parts& incoming) {
  if (outgoing && !it.is_inter()) it.check_apart((*outgoing)[it.rank()], incoming);
  if (suits_notes(it, incoming) &&
      it.takes<&actors::shm_collectives::alltoall>(outgoing.value_or(incoming), incoming))
    return;
  algorithm::alltoall(it.plan, outgoing, incoming);
}

void alltoall(call& it, const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
              void* recvbuf, MPI_Count recvcount, MPI_Datatype recvtype) {
  std::optional<parts> outgoing;
  if (!it.is_in_place(sendbuf)) outgoing = it.equal_parts(sendbuf, sendcount, sendtype, send_data);
  exchange_with_all(it, outgoing, it.equal_parts(recvbuf, recvcount, recvtype, receive_data));
}

template <class Int>
void alltoallv(call& it, const void* sendbuf, const Int* sendcounts, const Int* sdispls,
               MPI_Datatype sendtype, void* recvbuf, const Int* recvcounts, const Int* rdispls,
               MPI_Datatype recvtype) {
  const int size = it.comm.size();
  std::optional<parts> outgoing;
  if (!it.is_in_place(sendbuf))
    outgoing = it.listed_parts(size, sendbuf, sendcounts, sdispls, sendtype, outgoing_list);
  exchange_with_all(it, outgoing,
                    it.listed_parts(size, recvbuf, recvcounts, rdispls, recvtype, incoming_list));
}

template <class Int>
void alltoallw(call& it, const void* sendbuf, const Int* sendcounts, const Int* sdispls,
               const MPI_Datatype* sendtypes, void* recvbuf, const Int* recvcounts,
               const Int* rdispls, const MPI_Datatype* recvtypes) {
  const int size = it.comm.size();
  std::optional<parts> outgoing;
  if (!it.is_in_place(sendbuf))
    outgoing = it.typed_parts(size, sendbuf, sendcounts, sdispls, sendtypes, typed_outgoing_list);
  exchange_with_all(
      it, outgoing,
      it.typed_parts(size, recvbuf, recvcounts, rdispls, recvtypes, typed_incoming_list));
}

} // namespace
} // namespace collectives

HERALD_COLLECTIVE(Barrier, Ibarrier, barrier, 0)
HERALD_COLLECTIVE(Bcast, Ibcast, bcast, 4)
HERALD_COLLECTIVE(Gather, Igather, gather, 7)
HERALD_COLLECTIVE(Gatherv, Igatherv, gatherv<int>, 8)
HERALD_COLLECTIVE(Gatherv, Igatherv, gatherv<MPI_Count>, 8)
HERALD_COLLECTIVE(Scatter, Iscatter, scatter, 7)
HERALD_COLLECTIVE(Scatterv, Iscatterv, scatterv<int>, 8)
HERALD_COLLECTIVE(Scatterv, Iscatterv, scatterv<MPI_Count>, 8)
HERALD_COLLECTIVE(Allgather, Iallgather, allgather, 6)
HERALD_COLLECTIVE(Allgatherv, Iallgatherv, allgatherv<int>, 7)
HERALD_COLLECTIVE(Allgatherv, Iallgatherv, allgatherv<MPI_Count>, 7)
HERALD_COLLECTIVE(Alltoall, Ialltoall, alltoall, 6)
HERALD_COLLECTIVE(Alltoallv, Ialltoallv, alltoallv<int>, 8)
HERALD_COLLECTIVE(Alltoallv, Ialltoallv, alltoallv<MPI_Count>, 8)
HERALD_COLLECTIVE(Alltoallw, Ialltoallw, alltoallw<int>, 8)
HERALD_COLLECTIVE(Alltoallw, Ialltoallw, alltoallw<MPI_Count>, 8)

} // namespace herald::mpi
