// MPI_Comm_dup and its kin.

#include "api/mpi/comm_creation/creation_group.hpp"
#include "api/mpi/requests/request.hpp"

namespace herald::mpi {
namespace {

comm_ref duplicate(const communicator& parent, std::uint64_t context, const info_object& hints) {
  const actors::communicator& core_comm = parent.core_comm;
  comm_ref copy = derive(parent, {core_comm.members, core_comm.rank, context, core_comm.home});
  copy->shape = parent.shape;
  adopt_hints(*copy, hints);
  try {
    parent.attributes.copy_to(copy->attributes, parent.handle);
  } catch (...) {
    try {
      copy->attributes.clear(copy->handle);
    } catch (const failure&) { // The first error is the one to report.
    }
    discard_communicator(copy->handle);
    throw;
  }
  return copy;
}

/// The copy is whole from the start, but for its context. So its attributes are those of the time
/// of the call, and language bindings can set its error handler at once.
class duplication final : public task {
public:
  duplication(const communicator& parent, const info_object& hints)
      : members_(parent.core_comm),
        context_(members_.propose_context()),
        copy_(duplicate(parent, context_, hints)) {}

  MPI_Comm handle() const { return copy_->handle; }

  void start(actors::operation& receipt) override { members_.start_agreement(context_, receipt); }

  void describe(MPI_Status* /*status*/) override {
    members_.finish_agreement(context_);
    std::call_once(settled_, [&] {
      copy_->core_comm.context = context_;
      copy_->core_comm = core().establish(std::move(copy_->core_comm), copy_->name);
    });
  }

private:
  creation_group members_;
  std::uint64_t context_;
  comm_ref copy_;
  std::once_flag settled_;
};

} // namespace

void Comm_dup(MPI_Comm comm, MPI_Comm* newcomm) {
  Comm_dup_with_info(comm, MPI_INFO_NULL, newcomm);
}

void Comm_dup_with_info(MPI_Comm comm, MPI_Info info, MPI_Comm* newcomm) {
  const communicator& parent = *comm_of(comm);
  const info_object hints = hints_in(info);
  MPI_Comm& result = required(newcomm, "newcomm") = MPI_COMM_NULL;
  result = duplicate(parent, creation_group(parent.core_comm).agree_on_context(), hints)->handle;
}

void Comm_idup(MPI_Comm comm, MPI_Comm* newcomm, MPI_Request* request) {
  Comm_idup_with_info(comm, MPI_INFO_NULL, newcomm, request);
}

void Comm_idup_with_info(MPI_Comm comm, MPI_Info info, MPI_Comm* newcomm, MPI_Request* request) {
  const comm_ref& parent = comm_of(comm);
  MPI_Comm& result = required(newcomm, "newcomm") = MPI_COMM_NULL;
  new_request made(request, parent);
  auto work = std::make_unique<duplication>(*parent, hints_in(info));
  result = work->handle();
  made.assign(std::move(work));
  made.start();
}

} // namespace herald::mpi
