#include "api/mpi/observers/observed_call.hpp"

#include "actors/metrics/trace_file.hpp"
#include "api/mpi/observers/findings.hpp"
#include "api/mpi/point_to_point/probes.hpp"
#include "api/start.hpp"
#include "memory/os/thread_id.hpp"

namespace herald::mpi::observers {
namespace {

/// It is never let go, so that MPI_Finalize has a slice too.
const std::shared_ptr<actors::trace_file>* call_trace = nullptr;

std::int64_t now_ns() {
  return actors::nanoseconds_of(std::chrono::steady_clock::now());
}

/// All handles are numbers of one size.
std::uintptr_t handle_at(const void* place) {
  std::uintptr_t number = 0;
  if (place != nullptr) std::memcpy(&number, place, sizeof number);
  return number;
}

} // namespace

void start_observing(actors::core& runtime, bool checks_calls) {
  const bool is_profiled = !runtime.records_folder().empty();
  try {
    if (is_profiled) open_profile(runtime.records_folder(), runtime.job().place());
  } catch (const std::system_error& failure) {
    warn_on_stderr(std::string("this rank's calls are not recorded: ") + failure.what());
  }
  if (runtime.trace()) call_trace = new std::shared_ptr(runtime.trace());
  if (checks_calls) open_findings(runtime.job().place().rank);
  calls_are_checked = checks_calls;
  calls_are_observed = is_profiled || checks_calls;
}

observed_call::observed_call(const char* function, const void* return_address)
    : site_(visit_site(function, return_address)),
      outer_(static_cast<observed_call*>(current_observer)) {}

observed_call::~observed_call() {
  if (begun_ns_ != 0 && ended_ns_ == 0) stop_clock(); // An error handler has thrown.
}

void observed_call::note(const memory::buffer& data, use how) {
  if (how == use::read) moved_.read_bytes = moved_.read_bytes.value_or(0) + data.size;
  if (how == use::written) moved_.written_bytes += data.size;
  if (!calls_are_checked) return;
  if (!moved_.buffers) moved_.buffers = std::make_shared<call_buffers>();
  (how == use::read ? moved_.buffers->read : moved_.buffers->written).add(data);
}

void observed_call::note_part_in_place(std::size_t bytes) {
  moved_.read_bytes = moved_.read_bytes.value_or(bytes);
}

void observed_call::note_data(const void* base, MPI_Count count, MPI_Datatype type, use how) try {
  const typed_data data = data_of(base, count, type);
  note(data.view, how);
  if (calls_are_checked)
    (how == use::read ? read_type_ : moved_.incoming_type) = data.type->definition;
} catch (const failure&) {
  // The entry point finds that too.
}

void observed_call::reads(const void* base, MPI_Count count, MPI_Datatype type, int peer) {
  if (peer != MPI_PROC_NULL) note_data(base, count, type, use::read);
}

void observed_call::writes(const void* base, MPI_Count count, MPI_Datatype type, int peer) {
  if (peer != MPI_PROC_NULL) note_data(base, count, type, use::written);
}

/// The program fills the buffer while the transfer is under way, so only its size is of use.
void observed_call::moves_partitions(int partitions, MPI_Count count, MPI_Datatype type, int peer) {
  try {
    if (peer != MPI_PROC_NULL)
      moved_.read_bytes =
          data_of(this, count, type).view.size * static_cast<std::size_t>(partitions);
  } catch (const failure&) {
    // The entry point finds that too.
  }
}

/// With nothing read, the one buffer serves both ways.
void observed_call::sends_to(int dest, int tag, MPI_Comm comm) {
  if (dest == MPI_PROC_NULL) return;
  const definition_ref& type = moved_.read_bytes ? read_type_ : moved_.incoming_type;
  moved_.read_bytes = moved_.read_bytes.value_or(moved_.written_bytes);
  const comm_ref* found = type ? find_communicator(comm) : nullptr;
  if (found != nullptr && (*found)->core_comm.members.contains(dest) && tag >= 0)
    moved_.outgoing = sent_message{*found, dest, tag, type, *moved_.read_bytes};
}

void observed_call::receives_from(int source, MPI_Comm comm) {
  receives_on(calls_are_checked && source != MPI_PROC_NULL ? find_communicator(comm) : nullptr);
}

void observed_call::receives_message(const MPI_Message* message) {
  receives_on(calls_are_checked && message != nullptr ? communicator_of_message(*message)
                                                      : nullptr);
}

void observed_call::receives_on(const comm_ref* comm) {
  moved_.is_receive = true;
  if (comm != nullptr && moved_.incoming_type) moved_.incoming_comm = *comm;
}

void observed_call::accesses(MPI_Win win, int target) {
  access_.emplace(number_in(win), target);
}

void observed_call::completes_accesses(MPI_Win win, std::optional<int> target) {
  if (calls_are_checked) land_accesses(number_in(win), target);
}

void observed_call::gives_status(MPI_Status*& status) {
  status_ = status = status != MPI_STATUS_IGNORE ? status : &own_status_;
}

void observed_call::makes_request(const MPI_Request* request, bool is_persistent) {
  made_request_ = request;
  is_persistent_ = is_persistent;
}

void observed_call::starts(int count, const MPI_Request* handles) {
  if (count <= 0 || handles == nullptr) return;
  started_ = {handles, static_cast<std::size_t>(count)};
  for (MPI_Request each : started_) {
    if (const observed_request* known = observed_request::of(each)) known->before_start(count > 1);
  }
}

void observed_call::makes(handle_kind kind, const void* handle) {
  made_.at(made_[0].second != nullptr ? 1 : 0) = {kind, handle};
}

void observed_call::frees(handle_kind kind, const void* handle) {
  freed_.emplace(kind, handle_at(handle));
  if (kind == handle_kind::Win) completes_accesses(reinterpret_cast<MPI_Win>(freed_->second));
  if (kind != handle_kind::Request) return;
  if (auto* known = observed_request::of(reinterpret_cast<MPI_Request>(freed_->second)))
    known->forget();
}

void observed_call::begin() {
  if (moved_.outgoing && !is_persistent_)
    describe_to_receiver(*moved_.outgoing, *site_.site, handles_are_shared());
  current_observer = this;
  observer_is_calling = true;
  ++site_.totals->calls;
  site_.totals->thread = memory::thread_id();
  site_.totals->entered_ns = begun_ns_ = now_ns();
}

/// The calls that a callback makes have their own time.
void observed_call::stop_clock() {
  ended_ns_ = now_ns();
  site_.totals->entered_ns = 0;
  site_.totals->time_ns += ended_ns_ - begun_ns_ - inner_ns_;
  if (outer_ != nullptr) outer_->inner_ns_ += ended_ns_ - begun_ns_;
  current_observer = outer_;
}

int observed_call::end(int code) {
  stop_clock();
  std::size_t bytes = 0;
  if (code == MPI_SUCCESS) {
    if (moved_.buffers) {
      moved_.buffers->read.sort();
      moved_.buffers->written.sort();
    }
    bytes = made_request_ != nullptr ? follow_request() : follow_data();
    if (calls_are_checked) follow_handles();
  }
  add_bytes(*site_.totals, bytes);
  if (call_trace != nullptr) {
    (*call_trace)
        ->take({.what = actors::event::kind::call,
                .thread = memory::thread_id(),
                .at_ns = begun_ns_,
                .duration_ns = ended_ns_ - begun_ns_,
                .bytes = bytes,
                .number = site_.site->number});
  }
  if (ends_mpi_ && world_phase != phase::running) {
    close_profile(ended_ns_);
    if (calls_are_checked) report_leaks();
  }
  return code;
}

/// For a call that gives no request. Returns its bytes.
std::size_t observed_call::follow_data() {
  std::size_t bytes = moved_.known_bytes();
  for (MPI_Request each : started_) {
    if (observed_request* known = observed_request::of(each)) bytes += known->after_start(site_);
  }
  if (status_ != nullptr) {
    const status_detail arrived = detail_in(*status_);
    if (!moved_.read_bytes) bytes = arrived.bytes;
    if (moved_.incoming_comm) {
      check_type(*moved_.incoming_comm,
                 {status_->MPI_SOURCE, status_->MPI_TAG, arrived.bytes, arrived.number},
                 *moved_.incoming_type, *site_.site);
    }
  }
  if (moved_.buffers && access_) {
    keep_until_synchronised(access_->first, access_->second,
                            std::make_shared<flight>(moved_.buffers, *site_.site));
  } else if (moved_.buffers) {
    check_overlaps(*moved_.buffers, *site_.site);
  }
  return bytes;
}

std::size_t observed_call::follow_request() {
  request* const made = requests.find(*made_request_);
  if (made == nullptr || (!calls_are_checked && !is_persistent_ && !moved_.counts_on_arrival()))
    return moved_.known_bytes();
  auto follower = std::make_unique<observed_request>(*made_request_, std::move(moved_), *site_.site,
                                                     is_persistent_);
  const std::size_t bytes = is_persistent_ ? 0 : follower->after_start(site_);
  if (access_ && follower->buffers_in_flight())
    keep_until_synchronised(access_->first, access_->second, follower->buffers_in_flight());
  made->more().observer = std::move(follower);
  return bytes;
}

void observed_call::follow_handles() const {
  if (freed_) note_freed(freed_->first, freed_->second);
  for (const auto& [kind, place] : made_) {
    if (handle_at(place) >= predefined_handle_limit) note_made(kind, handle_at(place), *site_.site);
  }
}

} // namespace herald::mpi::observers
