// The neighbourhood collectives. Each is an exchange, and they differ only in where its parts lie.

#include "api/mpi/collectives/forms.hpp"
#include "api/mpi/topologies/topology.hpp"

namespace herald::mpi {
namespace collectives {
namespace {

struct neighbours {
  explicit neighbours(call& context) : it(context) {
    const topology* shape = it.comm.shape.get();
    if (shape == nullptr) fail(MPI_ERR_TOPOLOGY, "comm has no topology, and so no neighbours");
    around = {shape->sources, shape->destinations, shape->kind == MPI_CART};
    it.set_neighbours(around);
  }

  int sources() const { return static_cast<int>(around.sources.size()); }
  int destinations() const { return static_cast<int>(around.destinations.size()); }

  // A rank with no edges one way need not pass a buffer for them.

  parts same_to_each(const void* base, MPI_Count count, MPI_Datatype type) const {
    return {destinations() != 0 ? it.data(base, count, type, send_data) : buffer{}};
  }
  parts to_each(const void* base, MPI_Count count, MPI_Datatype type) const {
    return destinations() != 0 ? it.equal_parts(base, count, type, send_data, destinations())
                               : parts{};
  }
  parts from_each(void* base, MPI_Count count, MPI_Datatype type) const {
    return sources() != 0 ? it.equal_parts(base, count, type, receive_data, sources()) : parts{};
  }

  void exchange(const parts& outgoing, const parts& incoming) const {
    algorithm::exchange(it.plan, around, outgoing, incoming);
  }

  call& it;
  algorithm::neighbourhood around{};
};

void neighbor_allgather(call& it, const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                        void* recvbuf, MPI_Count recvcount, MPI_Datatype recvtype) {
  const neighbours near(it);
  near.exchange(near.same_to_each(sendbuf, sendcount, sendtype),
                near.from_each(recvbuf, recvcount, recvtype));
}

template <class Int>
void neighbor_allgatherv(call& it, const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                         void* recvbuf, const Int* recvcounts, const Int* displs,
                         MPI_Datatype recvtype) {
  const neighbours near(it);
  near.exchange(
      near.same_to_each(sendbuf, sendcount, sendtype),
      it.listed_parts(near.sources(), recvbuf, recvcounts, displs, recvtype, received_list));
}

void neighbor_alltoall(call& it, const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                       void* recvbuf, MPI_Count recvcount, MPI_Datatype recvtype) {
  const neighbours near(it);
  near.exchange(near.to_each(sendbuf, sendcount, sendtype),
                near.from_each(recvbuf, recvcount, recvtype));
}

template <class Int>
void neighbor_alltoallv(call& it, const void* sendbuf, const Int* sendcounts, const Int* sdispls,
                        MPI_Datatype sendtype, void* recvbuf, const Int* recvcounts,
                        const Int* rdispls, MPI_Datatype recvtype) {
  const neighbours near(it);
  near.exchange(
      it.listed_parts(near.destinations(), sendbuf, sendcounts, sdispls, sendtype, outgoing_list),
      it.listed_parts(near.sources(), recvbuf, recvcounts, rdispls, recvtype, incoming_list));
}

template <class Int>
void neighbor_alltoallw(call& it, const void* sendbuf, const Int* sendcounts,
                        const MPI_Aint* sdispls, const MPI_Datatype* sendtypes, void* recvbuf,
                        const Int* recvcounts, const MPI_Aint* rdispls,
                        const MPI_Datatype* recvtypes) {
  const neighbours near(it);
  near.exchange(
      it.typed_parts(near.destinations(), sendbuf, sendcounts, sdispls, sendtypes,
                     typed_outgoing_list),
      it.typed_parts(near.sources(), recvbuf, recvcounts, rdispls, recvtypes, typed_incoming_list));
}

} // namespace
} // namespace collectives

HERALD_COLLECTIVE(Neighbor_allgather, Ineighbor_allgather, neighbor_allgather, 6)
HERALD_COLLECTIVE(Neighbor_alltoall, Ineighbor_alltoall, neighbor_alltoall, 6)
HERALD_COLLECTIVE(Neighbor_allgatherv, Ineighbor_allgatherv, neighbor_allgatherv<int>, 7)
HERALD_COLLECTIVE(Neighbor_allgatherv, Ineighbor_allgatherv, neighbor_allgatherv<MPI_Count>, 7)
HERALD_COLLECTIVE(Neighbor_alltoallv, Ineighbor_alltoallv, neighbor_alltoallv<int>, 8)
HERALD_COLLECTIVE(Neighbor_alltoallv, Ineighbor_alltoallv, neighbor_alltoallv<MPI_Count>, 8)
HERALD_COLLECTIVE(Neighbor_alltoallw, Ineighbor_alltoallw, neighbor_alltoallw<int>, 8)
HERALD_COLLECTIVE(Neighbor_alltoallw, Ineighbor_alltoallw, neighbor_alltoallw<MPI_Count>, 8)

} // namespace herald::mpi
