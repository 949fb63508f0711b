#pragma once

#include "actors/collective/schedule.hpp"
#include "actors/directory.hpp"

namespace herald::actors {

/// The actor that runs schedules, by starting their sends and receives at the request handler.
class collective_actor final : public actor {
public:
  using letters = letter_list<>;

  collective_actor(board& notices, const directory& actors);

  void handle(const run_schedule& message);
  void handle(const operation_done& message);
  void handle(const take_survey& message);

private:
  void advance(actors::schedule& plan);
  void start(actors::schedule& plan, const schedule::step& transfer);
  static void note(actors::schedule& plan, const schedule::fault& fault, bool spoils_data);
  void set_running(std::size_t count);
  void hand_back(actors::schedule& plan, schedule::state state);

  const directory& actors_;
  std::size_t running_ = 0;
  memory::counter schedules_;
  memory::counter steps_;
  memory::counter shown_running_;
};

} // namespace herald::actors
