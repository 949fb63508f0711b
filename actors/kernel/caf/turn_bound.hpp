#pragma once

#include <atomic>

#include <caf/config.hpp>
#include <caf/scheduled_actor.hpp>

#include "actors/kernel/actor.hpp"

namespace herald::actors {

#ifdef CAF_VERSION_MAJOR // Only 1.x has it.
using caf_scheduler = caf::scheduler;
#else
using caf_scheduler = caf::execution_unit;
#endif

/// Lets the holder of an actor's turn, and nobody else, resume its CAF side.
class turn_bound : public control_mailbox {
public:
  turn_bound(caf::scheduled_actor& self, actor& state, caf_scheduler* scheduler)
      : self_(self), state_(state), scheduler_(scheduler) {
    state.attach(*this);
    self.set_exception_handler([&state](caf::scheduled_actor*, std::exception_ptr& thrown) {
      state.free_spare_memory();
      try {
        std::rethrow_exception(thrown);
      } catch (const std::exception& failure) {
        return caf::make_error(caf::sec::runtime_error, std::string(failure.what()));
      }
    });
  }

  /// CAF wants the actor resumed, and has added a reference to it.
  void request_resume() {
    wanted_ = true;
    state_.schedule();
  }

  bool deliver() final {
    if (!wanted_ || !wanted_.exchange(false)) return true;
    const caf::resumable::resume_result result = self_.resume(scheduler_, messages_per_resume);
    if (result == caf::resumable::resume_later) {
      request_resume();
    } else {
      caf::intrusive_ptr_release(self_.ctrl());
    }
    return result != caf::resumable::done;
  }

  void fail(std::string_view reason) final {
    self_.cleanup(caf::make_error(caf::sec::runtime_error, std::string(reason)), scheduler_);
  }

  /// Ends the actor if it still lives, once no thread runs it any more.
  void close() { self_.cleanup(caf::exit_reason::user_shutdown, scheduler_); }

  /// Drops the reference of a resume that will never come. Follows every actor's `close`.
  void forget_resume() {
    if (wanted_.exchange(false)) caf::intrusive_ptr_release(self_.ctrl());
  }

protected:
  virtual ~turn_bound() = default;

private:
  static constexpr std::size_t messages_per_resume = 256;

  caf::scheduled_actor& self_;
  actor& state_;
  caf_scheduler* scheduler_;
  std::atomic<bool> wanted_{false};
};

/// Why an actor has ended. It is empty if that was in good order.
inline std::string reason_in(const caf::error& error) {
  if (!error || error == caf::exit_reason::normal) return {};
  const caf::message& context = error.context();
  return context.match_elements<std::string>() ? context.get_as<std::string>(0) : to_string(error);
}

} // namespace herald::actors
