// Partitioned communication.

#include "actors/protocols/partitioned/partitioned_receive.hpp"
#include "actors/protocols/partitioned/partitioned_send.hpp"
#include "api/mpi/point_to_point/transfer.hpp"
#include "api/mpi/requests/request.hpp"

namespace herald::mpi {
namespace {

template <class Side>
struct partitioned_task final : task {
  void start(actors::operation& receipt) override { core().start(*side, receipt); }

  void describe(MPI_Status* status) override {
    set_status(status, side->summary());
    if (has_failed(side->summary())) throw failure_of(side->summary());
    // The standard leaves this field alone, but programs read it after MPI_Waitall.
    if (status != MPI_STATUS_IGNORE) status->MPI_ERROR = MPI_SUCCESS;
  }

  std::size_t index_of(int partition, const char* name) const {
    if (partition < 0 || partition >= partitions)
      fail(MPI_ERR_ARG, "{} is {}, but request has {} partitions", name, partition, partitions);
    return static_cast<std::size_t>(partition);
  }

  int partitions = 0;
  std::shared_ptr<Side> side; ///< Null if the peer is MPI_PROC_NULL.
};

using sending_task = partitioned_task<actors::partitioned_send>;
using receiving_task = partitioned_task<actors::partitioned_receive>;

template <class Side>
void init_partitioned(const void* buf, int partitions, MPI_Count count, MPI_Datatype datatype,
                      int rank, const char* rank_name, int tag, MPI_Comm comm, MPI_Info info,
                      MPI_Request* result) {
  const comm_ref& comm_ptr = comm_of(comm);
  if (partitions < 0) fail(MPI_ERR_ARG, "partitions is {}, but must not be negative", partitions);
  MPI_Count elements = 0;
  if (__builtin_mul_overflow(count_of(count, "count"), partitions, &elements))
    fail(MPI_ERR_COUNT, "count is {}, which makes more than 2^63 elements", count);
  const typed_data data = data_of(buf, elements, datatype);
  if (tag < 0) fail(MPI_ERR_TAG, "tag is {}, but must not be negative or a wildcard", tag);
  if (rank != MPI_PROC_NULL && !comm_ptr->core_comm.members.contains(rank))
    fail_rank(*comm_ptr, MPI_ERR_RANK, rank_name, rank);
  hints_in(info);

  new_request made(result, comm_ptr);
  auto owned = std::make_unique<partitioned_task<Side>>();
  partitioned_task<Side>& job = *owned;
  job.partitions = partitions;
  made->keep(data);
  made.assign(std::move(owned));
  if (rank == MPI_PROC_NULL) {
    made->how = request::style::null_peer;
  } else {
    job.side = std::make_shared<Side>(
        typename Side::description{comm_ptr->core_comm, rank, static_cast<std::uint64_t>(tag),
                                   data.view, static_cast<std::size_t>(partitions)});
    core().open(job.side);
  }
  made.keep_for_later();
}

/// Runs `body` on a request's task, and sends its errors to the request's communicator.
template <class Task, class Body>
void with_partitioned(MPI_Request handle, const char* otherwise, const Body& body) {
  request& target = request_of(handle);
  auto* job = target.extra ? dynamic_cast<Task*>(target.extra->task.get()) : nullptr;
  if (job == nullptr) fail_state(target, "request", -1, otherwise);
  under_handler_of(target.comm, [&] { body(target, *job); });
}

/// `runs` checks its arguments, and then gives each run of partitions to the function it is passed.
template <class Runs>
void make_ready(MPI_Request handle, const Runs& runs) {
  const auto body = [&](const request& target, const sending_task& job) {
    if (!target.active && !target.watched) fail_state(target, "request", -1, "not started");
    std::size_t fresh = 0;
    std::size_t named = 0;
    runs(job, [&](std::size_t first, std::size_t count) {
      named += count;
      fresh += job.side ? job.side->mark_ready({first, count}) : count;
    });
    // Once the last partition is announced, another thread may free the request.
    const comm_ref comm = fresh != named ? target.comm : nullptr;
    if (job.side && fresh != 0) core().announce(*job.side, fresh);
    if (comm) throw failure(MPI_ERR_ARG, "a partition has been marked ready before", comm);
  };
  with_partitioned<sending_task>(handle, "not a partitioned send", body);
}

} // namespace

void Psend_init(const void* buf, int partitions, MPI_Count count, MPI_Datatype datatype, int dest,
                int tag, MPI_Comm comm, MPI_Info info, MPI_Request* request) {
  init_partitioned<actors::partitioned_send>(buf, partitions, count, datatype, dest, "dest", tag,
                                             comm, info, request);
}

void Precv_init(void* buf, int partitions, MPI_Count count, MPI_Datatype datatype, int source,
                int tag, MPI_Comm comm, MPI_Info info, MPI_Request* request) {
  init_partitioned<actors::partitioned_receive>(buf, partitions, count, datatype, source, "source",
                                                tag, comm, info, request);
}

void Pready(int partition, MPI_Request request) {
  make_ready(request, [&](const sending_task& job, const auto& mark) {
    mark(job.index_of(partition, "partition"), 1);
  });
}

void Pready_range(int partition_low, int partition_high, MPI_Request request) {
  make_ready(request, [&](const sending_task& job, const auto& mark) {
    const std::size_t low = job.index_of(partition_low, "partition_low");
    const std::size_t high = job.index_of(partition_high, "partition_high");
    if (low > high) fail(MPI_ERR_ARG, "partition_low is {}, but partition_high is {}", low, high);
    mark(low, high - low + 1);
  });
}

void Pready_list(int length, const int partitions[], MPI_Request request) {
  make_ready(request, [&](const sending_task& job, const auto& mark) {
    count_of(length, "length");
    const std::span list = array_of(partitions, length, "array_of_partitions");
    for (const int each : list) job.index_of(each, "an element of array_of_partitions");
    for (const int each : list) mark(static_cast<std::size_t>(each), 1);
  });
}

void Parrived(MPI_Request request, int partition, int* flag) {
  int& arrived = required(flag, "flag") = 1;
  if (request == MPI_REQUEST_NULL) return;
  const auto body = [&](const mpi::request& target, const receiving_task& job) {
    const std::size_t index = job.index_of(partition, "partition");
    const auto is_here = [&] { return target.work.settled() || job.side->has_arrived(index); };
    if (is_here()) return;
    core().poll({current_call, target.work});
    if (core().halted()) fail_halted();
    arrived = is_here();
  };
  with_partitioned<receiving_task>(request, "not a partitioned receive", body);
}

} // namespace herald::mpi
