#include "api/mpi/files/shared_pointer.hpp"

#include <poll.h>

#include <numeric>

#include "actors/client/completion/completion_list.hpp"

namespace herald::mpi::files {

/// The thread that answers other ranks' requests for the shared pointer, for all the files in which
/// this process is rank 0.
///
/// It sleeps on an eventfd of its own. If it slept in the core, peers would make a system call to
/// wake it for every message. A request is a synchronous send, so its sender wakes this process's
/// progress thread if no answer comes.
class shared_pointer::server_thread final : public actors::completion_list {
public:
  static std::shared_ptr<server_thread> shared_instance() {
    const std::scoped_lock lock(instance_mutex);
    std::shared_ptr<server_thread> found = current.lock();
    if (!found) current = found = std::make_shared<server_thread>();
    return found;
  }

  server_thread()
      : completion_list(core(), memory::new_bell()),
        thread_(core_.start_thread("herald-pointer", [this] { serve(); })) {}

  ~server_thread() override {
    ending_ = true;
    inbox_.ring();
    thread_.join();
  }

private:
  void serve() {
    current_call = "(shared file pointer)";
    on_library_thread = true;
    while (!ending_ && !core_.halted()) {
      run_ready();
      if (has_ready() || !inbox_.leave()) continue;
      pollfd bell{inbox_.bell().get(), POLLIN, 0};
      ::poll(&bell, 1, -1);
      eventfd_t rings = 0;
      ::eventfd_read(bell.fd, &rings);
    }
  }

  static inline std::mutex instance_mutex;
  static inline std::weak_ptr<server_thread> current;

  std::atomic<bool> ending_{false};
  std::thread thread_;
};

shared_pointer::shared_pointer(const file_group& ranks, MPI_Offset position)
    : ranks_(ranks), position_(position) {
  if (!ranks.leads() || ranks.size() == 1) return;
  server_ = server_thread::shared_instance();
  listen();
}

/// Rank 0 never needs to ask for the pointer, so a request from it tells the server thread to stop
/// listening. Unlike a cancellation, that cannot fall between two receives.
shared_pointer::~shared_pointer() {
  if (!server_) return;
  deferred_failure().attempt([&] {
    exchange(ranks_).send({}, 0, topic::question).finish();
    wait_until(actors::purpose(current_call), [&] { return stopped_.load(); });
  });
}

MPI_Offset shared_pointer::advance(MPI_Offset etypes) {
  if (ranks_.leads()) return position_.fetch_add(etypes);
  const std::scoped_lock lock(asking_);
  MPI_Offset before = 0;
  exchange(ranks_)
      .receive(bytes_of(before), 0, topic::answer)
      .send(bytes_of(etypes), 0, topic::question, actors::action::send_synchronous)
      .finish();
  return before;
}

MPI_Offset shared_pointer::advance_in_order(MPI_Offset etypes) {
  const std::vector<MPI_Offset> all = ranks_.from_all(etypes);
  const auto sum_before = [&](int rank) {
    return std::accumulate(all.begin(), all.begin() + rank, MPI_Offset{0});
  };
  const MPI_Offset first = ranks_.leads() ? advance(sum_before(ranks_.size())) : 0;
  return ranks_.from_leader(first) + sum_before(ranks_.rank());
}

void shared_pointer::listen() {
  question_.kind = actors::action::receive;
  question_.data = memory::buffer::of(&asked_, sizeof asked_);
  ranks_.comm()->core_comm.expect(question_, actors::any_source,
                                  static_cast<std::uint64_t>(topic::question), 0);
  running_core->start(question_);
  server_->watch(question_, *this);
}

void shared_pointer::run() {
  const bool heard = question_.settled() && question_.result == actors::outcome::success;
  if (heard && question_.source == 0) {
    stopped_ = true;
    return;
  }
  if (heard) {
    MPI_Offset before = advance(asked_);
    // This fails only if the asker has gone.
    deferred_failure().attempt(
        [&] { exchange(ranks_).send(bytes_of(before), question_.source, topic::answer).finish(); });
  }
  if (!running_core->halted()) listen();
}

} // namespace herald::mpi::files
