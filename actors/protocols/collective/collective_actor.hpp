#pragma once

#include "actors/protocols/collective/stall_check.hpp"

namespace herald::actors {

/// The actor that runs schedules, by starting their sends and receives at the request handlers.
class collective_actor final : public actor {
public:
  collective_actor(kernel& shared, const request_handlers& requests,
                   const std::vector<port<take_wait_snapshot>>& snapshot_stops,
                   const stall_check::filter_ports& filters, user_steps& callers);

  void handle(const run_schedule& message);
  void handle(const operation_done& message);
  void handle(const take_wait_snapshot& message);
  void handle(const signature_query& message) { stalls_.on_query(message); }

private:
  void resume() override;
  void on_alarm() override { stalls_.on_alarm(shared().time.now()); }
  [[gnu::noinline]] void examine(actors::schedule& plan, const operation& transfer);
  void abandon(actors::schedule& plan, outcome result, const mismatch* found);
  void advance(actors::schedule& plan);
  static bool work_on(actors::schedule& plan, const schedule::step& local, std::size_t& budget);
  void pause(actors::schedule& plan);
  void start(actors::schedule& plan, const schedule::step& transfer);
  static void note(actors::schedule& plan, const schedule::fault& fault, bool spoils_data);
  void set_running(std::size_t count);
  void hand_back(actors::schedule& plan, schedule::state state);

  const request_handlers& requests_;
  const std::vector<port<take_wait_snapshot>>& snapshot_stops_;
  user_steps& callers_;
  const port<run_schedule> run_{this};
  const port<operation_done> step_done_{this};
  std::size_t running_ = 0;
  chain<actors::schedule> paused_; ///< They have used up a turn's share of copying and reducing.
  stall_check stalls_;
  memory::counter schedules_;
  memory::counter steps_;
  memory::counter shown_running_;
};

} // namespace herald::actors
