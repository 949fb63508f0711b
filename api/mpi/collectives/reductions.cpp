// The collectives that combine data.

#include <utility>

#include "api/mpi/collectives/forms.hpp"

namespace herald::mpi {
namespace collectives {
namespace {

constexpr data_names reduced_input{"sendbuf", "count", "datatype"};
constexpr data_names reduced_output{"recvbuf", "count", "datatype", true};

void reduce(call& it, const void* sendbuf, void* recvbuf, MPI_Count count, MPI_Datatype datatype,
            MPI_Op op, int root) {
  const rooted role = it.root_of(root);
  own_data input;
  if (role.has_part && !(role.is_root && it.is_in_place(sendbuf)))
    input = it.data(sendbuf, count, datatype, reduced_input);
  const buffer result = role.is_root ? it.data(recvbuf, count, datatype, reduced_output) : buffer{};
  it.check_apart(input, result);
  if (role.is_root || role.has_part) it.reduce_with(op, datatype);
  algorithm::reduce(it.plan, input, result, role.root);
}

struct operands {
  own_data input;
  buffer result;
};

/// For those in which each rank has an input and a result of one size.
operands operands_of_each(call& it, const void* sendbuf, void* recvbuf, MPI_Count count,
                          MPI_Datatype datatype, MPI_Op op,
                          const data_names& output = reduced_output) {
  const operands own{it.own(sendbuf, count, datatype, reduced_input),
                     it.data(recvbuf, count, datatype, output)};
  it.check_apart(own.input, own.result);
  it.reduce_with(op, datatype);
  return own;
}

[[gnu::flatten]] void allreduce(call& it, const void* sendbuf, void* recvbuf, MPI_Count count,
                                MPI_Datatype datatype, MPI_Op op) {
  const auto [input, result] = operands_of_each(it, sendbuf, recvbuf, count, datatype, op);
  if (it.takes<&actors::shm_collectives::allreduce>(input.value_or(result), result)) return;
  algorithm::allreduce(it.plan, input, result);
}

template <auto Algorithm>
void reduce_prefixes(call& it, const void* sendbuf, void* recvbuf, MPI_Count count,
                     MPI_Datatype datatype, MPI_Op op) {
  if (it.is_inter()) fail(MPI_ERR_COMM, "comm is an intercommunicator, which has no scans");
  // Rank 0 gets no result of an exclusive scan, and so needs no place for one.
  const bool has_no_place = Algorithm == algorithm::exclusive_scan && it.rank() == 0 &&
                            recvbuf == nullptr && sendbuf != MPI_IN_PLACE;
  if (has_no_place) recvbuf = const_cast<void*>(std::exchange(sendbuf, MPI_IN_PLACE));
  const auto [input, result] = operands_of_each(it, sendbuf, recvbuf, count, datatype, op,
                                                has_no_place ? reduced_input : reduced_output);
  Algorithm(it.plan, input, result);
}

/// `cut` makes the parts of whichever buffer holds the input.
template <class Cut>
void reduce_and_scatter(call& it, const void* sendbuf, void* recvbuf, MPI_Count recvcount,
                        MPI_Datatype datatype, MPI_Op op, const char* count_name, Cut cut) {
  const data_names output{"recvbuf", count_name, "datatype", true};
  const bool in_place = it.is_in_place(sendbuf);
  const parts input =
      in_place ? cut(recvbuf, output) : cut(sendbuf, {"sendbuf", count_name, "datatype"});
  if (in_place) it.show_in_place(input.bytes_in(it.comm.size()));
  const buffer result = it.data(recvbuf, recvcount, datatype, output);
  if (!in_place) it.check_apart(input[0], result);
  it.reduce_with(op, datatype);
  algorithm::reduce_scatter(it.plan, input, result);
}

void reduce_scatter_block(call& it, const void* sendbuf, void* recvbuf, MPI_Count recvcount,
                          MPI_Datatype datatype, MPI_Op op) {
  reduce_and_scatter(it, sendbuf, recvbuf, recvcount, datatype, op, "recvcount",
                     [&](const void* base, const data_names& names) {
                       return it.equal_parts(base, recvcount, datatype, names,
                                             it.comm.core_comm.own_group().size());
                     });
}

template <class Int>
void reduce_scatter(call& it, const void* sendbuf, void* recvbuf, const Int* recvcounts,
                    MPI_Datatype datatype, MPI_Op op) {
  const int size = it.comm.core_comm.own_group().size();
  reduce_and_scatter(it, sendbuf, recvbuf, numbers(recvcounts).at(it.rank(), "recvcounts"),
                     datatype, op, "recvcounts", [&](const void* base, const data_names& names) {
                       return it.listed_parts(size, base, recvcounts, {}, datatype,
                                              {names, names.count});
                     });
}

constexpr auto& scan = reduce_prefixes<algorithm::scan>;
constexpr auto& exscan = reduce_prefixes<algorithm::exclusive_scan>;

} // namespace
} // namespace collectives

HERALD_COLLECTIVE(Reduce, Ireduce, reduce, 6)
HERALD_COLLECTIVE(Allreduce, Iallreduce, allreduce, 5)
HERALD_COLLECTIVE(Scan, Iscan, scan, 5)
HERALD_COLLECTIVE(Exscan, Iexscan, exscan, 5)
HERALD_COLLECTIVE(Reduce_scatter, Ireduce_scatter, reduce_scatter<int>, 5)
HERALD_COLLECTIVE(Reduce_scatter, Ireduce_scatter, reduce_scatter<MPI_Count>, 5)
HERALD_COLLECTIVE(Reduce_scatter_block, Ireduce_scatter_block, reduce_scatter_block, 5)

void Reduce_local(const void* inbuf, void* inoutbuf, MPI_Count count, MPI_Datatype datatype,
                  MPI_Op op) {
  core();
  const memory::buffer left = data_of(inbuf, count, datatype, {"inbuf", "count", "datatype"}).view;
  const memory::buffer right =
      data_of(inoutbuf, count, datatype, {"inoutbuf", "count", "datatype"}).view;
  if (inbuf == inoutbuf && left.size != 0) fail(MPI_ERR_BUFFER, "inbuf and inoutbuf are the same");
  bound_operator(op, datatype).reduction().combine(left, right);
}

} // namespace herald::mpi
