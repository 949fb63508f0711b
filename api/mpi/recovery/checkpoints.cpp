// Coordinated checkpoints.

#include "api/cpp/runtime_state.hpp"
#include "api/mpi/requests/request.hpp"
#include "api/start.hpp"

namespace herald::mpi {
namespace {

namespace checkpoint = actors::checkpoint;

const comm_ref& whole_job(MPI_Comm handle) {
  const comm_ref& comm = comm_of(handle);
  if (!running_runtime()->checkpoints.suits(comm->core_comm))
    fail(MPI_ERR_COMM, "comm must be an intracommunicator of all ranks of the job");
  return comm;
}

void check_verdict(const checkpoint::vote& verdict) {
  if (verdict.went_well()) return;
  const bool is_loss = verdict.loss().result != actors::outcome::success;
  failure cause(is_loss ? MPIX_ERR_PROC_FAILED : MPI_ERR_IO, explain(verdict, core()));
  cause.caused_by_peer = is_loss;
  throw cause;
}

/// The core sees only the receives that are unmatched, though any that the program has yet to
/// complete would take its message out of the cut.
std::string objection_to_cut(const communicator& comm) {
  const bool has_receive = has_active_receive(&comm, comm.core_comm.context);
  const bool has_cpp_receive = comm.cpp_side && comm.cpp_side->unseen_receives != 0;
  return has_receive || has_cpp_receive ? actors::recording::pending_receive : "";
}

class checkpoint_task final : public task {
public:
  checkpoint_task(const communicator& comm, std::string directory, std::string state)
      : comm_(comm), directory_(std::move(directory)), state_(std::move(state)) {}

  void start(actors::operation& receipt) override {
    saving_ = running_runtime()->checkpoints.start({comm_.core_comm, {}, objection_to_cut(comm_)},
                                                   directory_, std::move(state_), receipt);
  }

  void describe(MPI_Status* /*status*/) override { check_verdict(saving_->verdict()); }

private:
  const communicator& comm_;
  std::string directory_;
  std::string state_;
  std::shared_ptr<const checkpoint::procedure> saving_;
};

} // namespace

void Checkpoint_start(const char* directory, const void* state, MPI_Count bytes, MPI_Comm comm,
                      MPI_Request* request) {
  const comm_ref& comm_ptr = whole_job(comm);
  if (required(directory, "directory") == '\0') fail(MPI_ERR_BAD_FILE, "directory is empty");
  if (bytes < 0) fail(MPI_ERR_COUNT, "bytes is {}, but must not be negative", bytes);
  std::string copy;
  if (bytes != 0)
    copy.assign(&required(static_cast<const char*>(state), "state"),
                static_cast<std::size_t>(bytes));
  new_request made(request, comm_ptr);
  made.assign(std::make_unique<checkpoint_task>(*comm_ptr, directory, std::move(copy)));
  made.start();
}

void Checkpoint_notice(MPI_Request* request) {
  core();
  new_request made(request, nullptr);
  checkpoint::writer::expect_notice(made->work);
  made.start();
}

void Checkpoint_restore(MPI_Comm comm, void* baseptr, MPI_Count* bytes, int* flag) {
  const actors::communicator& core_comm = whole_job(comm)->core_comm;
  void*& state = required(static_cast<void**>(baseptr), "baseptr") = nullptr;
  MPI_Count& size = required(bytes, "bytes") = 0;
  int& resumes = required(flag, "flag") = 0;
  checkpoint::vote verdict(core_comm);
  const std::optional<std::string> saved =
      running_runtime()->checkpoints.restore(current_call, core_comm, verdict);
  if (core().halted()) fail_halted();
  check_verdict(verdict);
  if (!saved) return;
  Alloc_mem(std::ssize(*saved), MPI_INFO_NULL, baseptr);
  size = static_cast<MPI_Count>(saved->copy(static_cast<char*>(state), saved->size()));
  resumes = 1;
}

} // namespace herald::mpi
