// The collectives that work whoever has failed, and on a revoked communicator too.

#include "actors/protocols/recovery/agreement.hpp"
#include "api/mpi/comm_creation/creation_group.hpp"
#include "api/mpi/requests/request.hpp"
#include "api/start.hpp"

namespace herald::mpi {
namespace {

[[noreturn]] void fail_for_peer(const std::string& text) {
  failure lost(MPIX_ERR_PROC_FAILED, text);
  lost.caused_by_peer = true;
  throw lost;
}

/// Each group of an intercommunicator votes in its own half of the word, and reads the other's.
class vote final : public task {
public:
  vote(const communicator& comm, int& flag) : vote(creation_group(comm.core_comm), comm, flag) {}

  void start(actors::operation& receipt) override { core().start(call_, receipt); }

  void describe(MPI_Status* /*status*/) override {
    if (call_.excludes_self()) fail_for_peer(exclusion);
    flag_ = static_cast<int>(call_.value.flags >> read_shift_);
    if (const std::optional<int> rank = call_.surprise()) {
      const actors::peer_id peer = call_.comm.members.peer(*rank);
      fail_for_peer(fmt::format("rank {} of {} job has failed, and not all have acknowledged that",
                                peer.rank_in_its_job(), peer.is_external() ? "another" : "the"));
    }
  }

private:
  vote(const creation_group& everyone, const communicator& comm, int& flag)
      : flag_(flag),
        read_shift_(comm.core_comm.is_inter() && everyone.is_local(0) ? 32 : 0),
        call_(everyone.comm(), ~(std::uint64_t{~static_cast<std::uint32_t>(flag)}
                                 << (everyone.is_local(0) ? 0 : 32))) {}

  int& flag_;
  const int read_shift_;
  actors::agreement call_;
};

} // namespace

void Comm_iagree(MPI_Comm comm, int* flag, MPI_Request* request) {
  const comm_ref& comm_ptr = comm_of(comm);
  new_request made(request, comm_ptr);
  made.assign(std::make_unique<vote>(*comm_ptr, required(flag, "flag")));
  made.start();
}

void Comm_agree(MPI_Comm comm, int* flag) {
  MPI_Request request = MPI_REQUEST_NULL;
  Comm_iagree(comm, flag, &request);
  Wait(&request, MPI_STATUS_IGNORE);
}

void Comm_shrink(MPI_Comm comm, MPI_Comm* newcomm) {
  const communicator& parent = *comm_of(comm);
  MPI_Comm& result = required(newcomm, "newcomm") = MPI_COMM_NULL;
  const creation_group everyone(parent.core_comm);
  actors::agreement call(everyone.comm(), 0, everyone.propose_context());
  actors::operation receipt;
  core().start(call, receipt);
  if (!core().wait_for(current_call, receipt)) fail_halted();
  if (call.excludes_self()) fail_for_peer(exclusion);

  const int first = everyone.rank() - parent.core_comm.rank;
  const int end = first + parent.core_comm.own_group().size();
  const actors::group own = call.survivors(first, end);
  actors::communicator left{own, call.place_among_survivors(first), call.value.context};
  if (parent.core_comm.is_inter()) {
    left.home = own;
    left.members = first == 0 ? call.survivors(end, everyone.size()) : call.survivors(0, first);
    if (left.members.size() == 0) fail_for_peer("all of the remote group have failed");
  }
  result = derive(parent, std::move(left))->handle;
}

} // namespace herald::mpi
