#include "api/mpi/files/access.hpp"

#include "api/mpi/files/file.hpp"
#include "api/mpi/requests/request.hpp"

namespace herald::mpi::files {
namespace {

/// Hands an access to its file's worker, and then calls `after` there.
template <class After>
void run_in_background(file& target, access& work, After after) {
  (work.collective() ? target.collectives : target.independents)
      .add([&work, after = std::move(after), call = current_call] {
        current_call = call;
        work.run();
        after();
      });
}

/// Makes an access for the background. A faulty call fails at once, but leaves an empty access
/// behind if the other ranks count on one.
std::unique_ptr<access> prepare(file& target, const access_call& call, deferred_failure checks) {
  auto work = std::make_unique<access>(target, call, std::move(checks));
  work->keep_users_code_here();
  if (!work->failed()) return work;
  const failure cause = *work->failed();
  if (const std::shared_ptr<access> empty = std::move(work); empty->collective())
    run_in_background(target, *empty, [empty] {});
  throw failure(cause);
}

class access_task final : public task {
public:
  access_task(file& target, std::unique_ptr<access> work)
      : file_(target), errors_(target.errors), work_(std::move(work)) {}

  void start(actors::operation& receipt) override {
    core().issue(receipt);
    deferred_failure started;
    if (started.attempt([&] { run_in_background(file_, *work_, [&] { core().redeem(receipt); }); }))
      return;
    core().redeem(receipt); // There is no thread to be had.
    core().wait_for(current_call, receipt);
    started.deliver();
  }

  void describe(MPI_Status* status) override {
    try {
      work_->describe(status);
    } catch (failure& cause) {
      cause.concerns = errors_;
      throw;
    }
  }

  /// A cancellation may fail, and this one always does.
  void cancel() override {
    if (work_->collective()) task::cancel();
  }

  void abandon(bool is_active) override {
    if (work_->collective() || work_->needs_describing()) task::abandon(is_active);
  }

private:
  file& file_; ///< It may be closed once the work has run.
  std::shared_ptr<error_owner> errors_;
  std::unique_ptr<access> work_;
};

} // namespace

access::access(file& target, const access_call& call, deferred_failure checks)
    : file_(target), start_(call.start), job_{call.way}, result_(std::move(checks)) {
  MPI_Offset etypes = 0;
  result_.attempt([&] {
    if (call.way == direction::write) target.require_writable();
    if (call.way == direction::read && target.has(MPI_MODE_WRONLY))
      fail(MPI_ERR_ACCESS, "'{}' is open with MPI_MODE_WRONLY", target.disk->path());
    if (start_.from != origin::kind::shared_pointer) target.require_random_access();
    job_.data = stream(call.way, call.buf, call.count, call.datatype, target.view.datarep());
    etypes = target.view.etypes_in(job_.data.size(), call.way);
  });
  const MPI_Offset offset = result_.failed() && !collective() ? 0 : claim(etypes);
  result_.attempt([&] { job_.place = target.view.walk(offset, etypes); });
}

MPI_Offset access::claim(MPI_Offset etypes) {
  if (start_.from == origin::kind::offset) return start_.offset;
  if (start_.from == origin::kind::individual_pointer) return file_.position.fetch_add(etypes);
  if (!collective()) return etypes != 0 ? file_.shared->advance(etypes) : 0;
  file_.together();
  return file_.shared->advance_in_order(etypes);
}

bool access::is_like(direction way, origin start) const {
  return way == job_.way && start.from == start_.from;
}

void access::keep_users_code_here() {
  int level = 0;
  Query_thread(&level);
  // A session may have asked for less.
  if (level == MPI_THREAD_MULTIPLE && !file_.ranks.comm()->origin) return;
  if (!result_.attempt([&] { job_.data.keep_users_code_here(); })) job_.place = {};
}

void access::run() noexcept {
  // Ordered accesses lie one after another, so there is nothing to aggregate.
  const bool together = collective() && start_.from != origin::kind::shared_pointer;
  deferred_failure moved;
  moved.attempt([&] { (together ? move_together : move_alone)(file_, job_); });
  result_.attempt([&] { moved.deliver(); });
}

void access::describe(MPI_Status* status) {
  result_.attempt([&] { job_.data.catch_up(); });
  result_.deliver();
  set_status(status, MPI_ANY_SOURCE, MPI_ANY_TAG, {job_.data.moved(), 0});
}

void perform(const access_call& call, MPI_Status* status) {
  file& target = file_of(call.fh);
  access work(target, call);
  if (work.collective()) target.together();
  work.run();
  work.describe(status);
}

void launch(const access_call& call, MPI_Request* request) {
  file& target = file_of(call.fh);
  deferred_failure checks;
  checks.attempt([&] { required(request, "request"); });
  auto job = std::make_unique<access_task>(target, prepare(target, call, std::move(checks)));
  new_request made(request, target.ranks.comm());
  made.assign(std::move(job));
  made.start();
}

void begin_split(const access_call& call) {
  file& target = file_of(call.fh);
  deferred_failure checks;
  checks.attempt([&] {
    if (target.split) fail(MPI_ERR_IO, "fh has a split collective that has not been ended");
  });
  std::unique_ptr<access> work = prepare(target, call, std::move(checks));
  run_in_background(target, *work, [] {});
  target.split = std::move(work);
}

void end_split(MPI_File fh, direction way, origin start, MPI_Status* status) {
  file& target = file_of(fh);
  if (!target.split || !target.split->is_like(way, start))
    fail(MPI_ERR_IO, "fh has no split collective of this kind to end");
  target.together();
  std::exchange(target.split, nullptr)->describe(status);
}

} // namespace herald::mpi::files
