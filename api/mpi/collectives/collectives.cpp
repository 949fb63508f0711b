// The blocking collectives.

#include "actors/collective/algorithms.hpp"
#include "api/mpi/collectives/operator.hpp"
#include "api/mpi/communicators/communicator.hpp"
#include "api/mpi/requests/status.hpp"

namespace herald::mpi {
namespace {

namespace algorithm = actors::collective;

template <class Build>
void run(communicator& comm, const actors::reduction& op, Build build) {
  comm.plan.begin(comm.team, op);
  build(comm.plan);
  if (!core().perform(current_call, comm.plan)) fail_halted();
  if (comm.plan.result() != actors::outcome::success) throw failure_of(comm.plan);
}

/// Checks a root, and says whether this rank is it.
bool is_root(const communicator& comm, int root) {
  if (!comm.team.members.contains(root)) fail_rank(comm, MPI_ERR_ROOT, "root", root);
  return comm.team.rank == root;
}

algorithm::own_data own_data_of(const void* base, MPI_Count count, MPI_Datatype type,
                                const data_names& names, bool may_be_in_place) {
  if (base == MPI_IN_PLACE && may_be_in_place) return std::nullopt;
  return data_of(base, count, type, names).view;
}

algorithm::parts parts_of(const void* base, MPI_Count count, MPI_Datatype type,
                          const data_names& names) {
  const typed_data first = data_of(base, count, type, names);
  return {first.view, count * first.type->layout->extent()};
}

void check_apart(const algorithm::own_data& input, const memory::buffer& output) {
  if (input && input->base == output.base && input->size != 0) {
    fail(MPI_ERR_BUFFER, "sendbuf and recvbuf are the same; pass MPI_IN_PLACE for that");
  }
}

/// A rank's part for itself is copied and not sent, so nothing else would notice that it is too
/// long.
void check_fits(const algorithm::own_data& from, const algorithm::own_data& to) {
  if (from && to && from->size > to->size) {
    fail(MPI_ERR_TRUNCATE, "sendcount makes {} bytes for each rank, but recvcount only {}",
         from->size, to->size);
  }
}

constexpr data_names reduced_input{"sendbuf", "count", "datatype"};
constexpr data_names reduced_output{"recvbuf", "count", "datatype"};

} // namespace

void Barrier(MPI_Comm comm) {
  run(*comm_of(comm), {}, algorithm::barrier);
}

void Bcast(void* buffer, MPI_Count count, MPI_Datatype datatype, int root, MPI_Comm comm) {
  communicator& team = *comm_of(comm);
  is_root(team, root);
  const memory::buffer data =
      data_of(buffer, count, datatype, {"buffer", "count", "datatype"}).view;
  run(team, {}, [&](actors::schedule& plan) { algorithm::broadcast(plan, data, root); });
}

void Gather(const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf,
            MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm) {
  communicator& team = *comm_of(comm);
  const bool at_root = is_root(team, root);
  const auto mine = own_data_of(sendbuf, sendcount, sendtype, send_data, at_root);
  const auto all =
      at_root ? parts_of(recvbuf, recvcount, recvtype, receive_data) : algorithm::parts{};
  if (at_root) check_apart(mine, all[root]);
  run(team, {}, [&](actors::schedule& plan) { algorithm::gather(plan, mine, all, root); });
  if (at_root) check_fits(mine, all.first);
}

void Scatter(const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf,
             MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm) {
  communicator& team = *comm_of(comm);
  const bool at_root = is_root(team, root);
  const auto all = at_root ? parts_of(sendbuf, sendcount, sendtype, send_data) : algorithm::parts{};
  const auto mine = own_data_of(recvbuf, recvcount, recvtype, receive_data, at_root);
  if (at_root) check_apart(mine, all[root]);
  run(team, {}, [&](actors::schedule& plan) { algorithm::scatter(plan, all, mine, root); });
  if (at_root) check_fits(all.first, mine);
}

void Allgather(const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf,
               MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm) {
  communicator& team = *comm_of(comm);
  const auto mine = own_data_of(sendbuf, sendcount, sendtype, send_data, true);
  const auto all = parts_of(recvbuf, recvcount, recvtype, receive_data);
  check_apart(mine, all[team.team.rank]);
  run(team, {}, [&](actors::schedule& plan) { algorithm::allgather(plan, mine, all); });
  check_fits(mine, all.first);
}

void Alltoall(const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf,
              MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm) {
  communicator& team = *comm_of(comm);
  std::optional<algorithm::parts> outgoing;
  if (sendbuf != MPI_IN_PLACE) outgoing = parts_of(sendbuf, sendcount, sendtype, send_data);
  const auto incoming = parts_of(recvbuf, recvcount, recvtype, receive_data);
  if (outgoing) check_apart(outgoing->first, incoming.first);
  run(team, {}, [&](actors::schedule& plan) { algorithm::alltoall(plan, outgoing, incoming); });
  if (outgoing) check_fits(outgoing->first, incoming.first);
}

void Reduce(const void* sendbuf, void* recvbuf, MPI_Count count, MPI_Datatype datatype, MPI_Op op,
            int root, MPI_Comm comm) {
  communicator& team = *comm_of(comm);
  const bool at_root = is_root(team, root);
  const auto input = own_data_of(sendbuf, count, datatype, reduced_input, at_root);
  const auto result =
      at_root ? data_of(recvbuf, count, datatype, reduced_output).view : memory::buffer{};
  check_apart(input, result);
  const bound_operator bound(op, datatype);
  run(team, bound.reduction(),
      [&](actors::schedule& plan) { algorithm::reduce(plan, input, result, root); });
}

void Allreduce(const void* sendbuf, void* recvbuf, MPI_Count count, MPI_Datatype datatype,
               MPI_Op op, MPI_Comm comm) {
  communicator& team = *comm_of(comm);
  const auto input = own_data_of(sendbuf, count, datatype, reduced_input, true);
  const auto result = data_of(recvbuf, count, datatype, reduced_output).view;
  check_apart(input, result);
  const bound_operator bound(op, datatype);
  run(team, bound.reduction(),
      [&](actors::schedule& plan) { algorithm::allreduce(plan, input, result); });
}

} // namespace herald::mpi
