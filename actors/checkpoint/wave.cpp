#include "actors/checkpoint/wave.hpp"

#include <random>

namespace herald::actors::checkpoint {

wave::wave(core& runtime, const communicator& everyone, recording log, std::string state,
           std::unique_ptr<archive> store)
    : runtime_(runtime),
      leads_(everyone.rank == 0),
      point_(std::rotl(log.team.context, 32) ^ *log.team.collectives),
      store_(std::move(store)),
      log_(std::move(log)),
      state_(std::move(state)),
      poll_(everyone) {
  start(action::cut, step::poll_cuts);
}

void wave::advance() {
  switch (next_) {
    case step::poll_cuts:
      if (leads_)
        poll_.attempt([&] {
          std::random_device noise;
          unfinished_ = store_->open_wave();
          poll_.label() = {*unfinished_, std::uint64_t{noise()} << 32 | noise(),
                           static_cast<std::uint32_t>(log_.team.members.size())};
        });
      return start_poll(step::seal, point_);
    case step::seal:
      poll_.count("the ranks did not start it between the same collectives of one communicator");
      return start(action::seal, step::save);
    case step::save:
      poll_.attempt([&] {
        if (!log_.objection.empty()) throw failure(log_.objection);
        store_->save({poll_.label(), static_cast<std::uint32_t>(log_.team.rank), std::move(state_),
                      std::move(log_.messages)});
      });
      return start_poll(step::commit);
    case step::commit:
      poll_.count();
      if (leads_)
        poll_.attempt([&] {
          store_->commit(poll_.label());
          unfinished_.reset();
        });
      if (unfinished_) store_->discard(*unfinished_);
      return start_poll(step::unmark);
    case step::unmark: poll_.count(); return start(action::unmark, step::end);
    default: next_ = step::none;
  }
}

void wave::start(action kind, step then) {
  next_ = then;
  work_.kind = kind;
  work_.log = &log_;
  runtime_.start(work_);
}

void wave::start_poll(step then, std::uint64_t point) {
  next_ = then;
  runtime_.start(poll_.prepare(point), work_);
}

} // namespace herald::actors::checkpoint
