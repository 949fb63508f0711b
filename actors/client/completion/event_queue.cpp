#include "actors/client/completion/event_queue.hpp"

#include <poll.h>

namespace herald::actors {
namespace {

/// The poll after one that found work waits this long for more. A prompt answer then costs no trip
/// through the host's loop, whose system call would take longer than the answer.
constexpr duration max_linger = std::chrono::microseconds(2);

} // namespace

event_queue::event_queue(core& runtime)
    : completion_list(runtime, memory::new_bell()),
      engine_(runtime.progress()),
      hot_period_(engine_.options().hot_period),
      manual_(engine_.options().mode == progress_mode::manual),
      set_(memory::new_epoll()),
      holds_main_set_(manual_) {
  const watch_set& watches = engine_.watches();
  for (const memory::descriptor* bell : {&inbox_.bell(), &watches.loop_bell()})
    memory::change_epoll(set_, EPOLL_CTL_ADD, bell->get(), EPOLLIN | EPOLLET);
  if (manual_) memory::change_epoll(set_, EPOLL_CTL_ADD, watches.main_set().get(), EPOLLIN);
  update_listening();
}

event_queue::~event_queue() {
  if (listening_) engine_.stop_listening();
}

std::size_t event_queue::poll() {
  const sole_runner runner(*this);
  if (!runner) return 0;
  if (!hot_.load(std::memory_order_relaxed)) [[unlikely]]
    warm();
  const duration linger = just_worked_ ? std::min(hot_period_, max_linger) : duration::zero();
  const bool worked = engine_.visit([&] { return has_ready(); }, linger);
  std::size_t count = 0;
  try {
    if (has_ready()) count = run_batch();
  } catch (...) {
    after_poll(true);
    throw;
  }
  after_poll(worked || count != 0);
  return count;
}

/// Transports that are still armed ring at most once more, so they are left as they are.
void event_queue::warm() {
  hot_ = true;
  owes_ring_ = inbox_.attend();
  update_listening();
}

void event_queue::after_poll(bool worked) noexcept {
  bool stays_hot = has_ready() || (worked && hot_period_ != duration::zero());
  if (!worked) {
    const time_point now = engine_.now();
    if (just_worked_) quiet_since_ = now;
    stays_hot |= now < quiet_since_ + hot_period_;
  }
  just_worked_ = worked;
  if (core_.inherited()) return; // A callback has forked.
  if (!stays_hot) return cool();
  if (std::exchange(owes_ring_, false)) inbox_.ring();
}

/// Takes the edges first, so that whatever comes after them makes a new one.
void event_queue::cool() {
  std::array<epoll_event, 3> edges;
  ::epoll_wait(set_.get(), edges.data(), static_cast<int>(edges.size()), 0);
  if (manual_) engine_.look();
  if (core_.halted() && std::exchange(holds_main_set_, false)) // Nobody will ever empty it again.
    ::epoll_ctl(set_.get(), EPOLL_CTL_DEL, engine_.watches().main_set().get(), nullptr);
  owes_ring_ = false;
  if (has_ready() || engine_.has_user_steps() || !inbox_.leave()) return inbox_.ring();
  hot_ = false;
  update_listening();
}

/// The adder counts and then reads `hot_`; `cool` clears that and then reads the count.
void event_queue::on_busy() {
  if (hot_) return;
  update_listening();
  // The adder is about to outdate the wait snapshot, and may never be back. The runtime's thread
  // renews it.
  if (engine_.options().mode == progress_mode::automatic)
    engine_.watches().wake_background_after(engine_.options().takeover);
}

void event_queue::update_listening() {
  const std::scoped_lock lock(listening_mutex_);
  const bool wanted = engine_.callers_lend() && !hot_ && (manual_ || !idle());
  if (std::exchange(listening_, wanted) == wanted) return;
  if (wanted) return engine_.start_listening();
  engine_.stop_listening();
}

void event_queue::wait_readable() const {
  pollfd entry{fd(), POLLIN, 0};
  if (!hot_.load(std::memory_order_relaxed)) ::poll(&entry, 1, -1);
}

} // namespace herald::actors
