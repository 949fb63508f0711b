#include "api/mpi/files/shared_pointer.hpp"

#include <poll.h>

#include <numeric>

#include "actors/completion/completion_list.hpp"

namespace herald::mpi::files {

/// The thread that answers questions, for all the files that this process leads.
///
/// It sleeps on its own bell and not in the core, where a sleeper would have peers ring for every
/// message. A question is a synchronous send instead, so its sender chases the runtime's thread.
class shared_pointer::clerk final : public actors::completion_list {
public:
  static std::shared_ptr<clerk> hire() {
    const std::scoped_lock lock(hiring);
    std::shared_ptr<clerk> found = current.lock();
    if (!found) current = found = std::make_shared<clerk>();
    return found;
  }

  clerk()
      : completion_list(core(), memory::new_bell()),
        thread_(core_.start_thread("herald-pointer", [this] { serve(); })) {}

  ~clerk() override {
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

  static inline std::mutex hiring;
  static inline std::weak_ptr<clerk> current;

  std::atomic<bool> ending_{false};
  std::thread thread_;
};

shared_pointer::shared_pointer(const crew& ranks, MPI_Offset position)
    : ranks_(ranks), position_(position) {
  if (!ranks.leads() || ranks.size() == 1) return;
  clerk_ = clerk::hire();
  listen();
}

/// The leader has no other reason to ask, so its question dismisses the clerk. Unlike a
/// cancellation, that cannot fall between two receives.
shared_pointer::~shared_pointer() {
  if (!clerk_) return;
  verdict().attempt([&] {
    exchange(ranks_).send({}, 0, topic::question).finish();
    wait_until(actors::purpose(current_call), [&] { return dismissed_.load(); });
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
  ranks_.comm()->team.expect(question_, actors::any_source,
                             static_cast<std::uint64_t>(topic::question), 0);
  running_core->start(question_);
  clerk_->watch(question_, *this);
}

void shared_pointer::run() {
  const bool heard = question_.settled() && question_.result == actors::outcome::success;
  if (heard && question_.source == 0) {
    dismissed_ = true;
    return;
  }
  if (heard) {
    MPI_Offset before = advance(asked_);
    // This fails only if the asker has gone.
    verdict().attempt(
        [&] { exchange(ranks_).send(bytes_of(before), question_.source, topic::answer).finish(); });
  }
  if (!running_core->halted()) listen();
}

} // namespace herald::mpi::files
