// A region's mutexes.

#include "api/cpp/region_state.hpp"

namespace herald {
namespace detail {

/// A mutex that is held, unless `is_held` has been cleared.
struct mutex_state {
  mutex_state(region_ref region, int rank, std::uint32_t index)
      : home(std::move(region)),
        unlocking{.what = actors::verb::unlock, .rank = rank, .lock = index, .flushes_all = true} {}
  mutex_state(const mutex_state&) = delete;
  mutex_state& operator=(const mutex_state&) = delete;

  ~mutex_state() {
    const std::shared_ptr<live_region> live = home->live();
    if (is_held && !obstacle_to_access(*home, live.get(), {}))
      live->memory.perform("unlock", unlocking);
  }

  const region_ref home;
  const actors::access unlocking;
  bool is_held = false;
};

namespace {

/// If its result is never taken, the mutex is passed on as soon as it has come.
struct locking final : access_attachment {
  using access_attachment::access_attachment;

  std::optional<error> conclude(operation_state& finished) override {
    mutex->is_held = finished.work.done && !fault;
    finished.buffer = keep(std::move(mutex));
    return access_attachment::conclude(finished);
  }

  std::shared_ptr<mutex_state> mutex;
};

} // namespace

operation_state* start_lock(const region_ref& state, int rank, std::size_t index) {
  auto work = std::make_unique<locking>(state->live());
  if (const std::optional<error> refusal = obstacle_to_access(*state, work->home.get(), rank))
    return refused_state(state->group, *refusal);
  if (const std::size_t count = work->home->memory.parts()[rank].locks; index >= count) {
    return refused_state(state->group,
                         invalid("`index` is {}, but rank {} has {} mutexes", index, rank, count));
  }
  const auto number = static_cast<std::uint32_t>(index);
  work->mutex = std::make_shared<mutex_state>(state, rank, number);
  return start_access(std::move(work), {.what = actors::verb::lock, .rank = rank, .lock = number});
}

result<held_mutex> take_as(operation_state* work, std::type_identity<held_mutex>) {
  auto mutex = take_kept<std::shared_ptr<mutex_state>>(work);
  if (!mutex) return mutex.error();
  return access::make<held_mutex>(std::move(*mutex));
}

} // namespace detail

operation<void> held_mutex::async_unlock() {
  if (!state_) return {};
  const std::shared_ptr<detail::mutex_state> mutex = std::move(state_);
  mutex->is_held = false;
  auto work = std::make_unique<detail::access_attachment>(mutex->home->live());
  if (const std::optional<error> refusal = obstacle_to_access(*mutex->home, work->home.get(), {}))
    return detail::refused<void>(mutex->home->group, *refusal);
  return detail::own<void>(start_access(std::move(work), mutex->unlocking));
}

} // namespace herald
