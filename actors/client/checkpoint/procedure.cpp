#include "actors/client/checkpoint/procedure.hpp"

#include <random>

namespace herald::actors::checkpoint {

procedure::procedure(core& runtime, const communicator& everyone, recording log, std::string state,
                     std::unique_ptr<archive> store)
    : runtime_(runtime),
      leads_(everyone.rank == 0),
      point_(std::rotl(log.comm.context, 32) ^ *log.comm.collectives),
      store_(std::move(store)),
      log_(std::move(log)),
      state_(std::move(state)),
      vote_(everyone) {
  if (!runtime.cuts().add() && log_.objection.empty()) log_.objection = recording::crossed_cut;
  start(checkpoint_step::cut, step::vote_on_cuts);
}

void procedure::advance() {
  switch (next_) {
    case step::vote_on_cuts:
      if (leads_)
        vote_.attempt([&] {
          std::random_device noise;
          unfinished_ = store_->open_checkpoint();
          vote_.label() = {*unfinished_, std::uint64_t{noise()} << 32 | noise(),
                           static_cast<std::uint32_t>(log_.comm.members.size())};
        });
      return start_vote(step::seal, point_);
    case step::seal:
      vote_.count("the ranks did not start it between the same collectives of one communicator");
      return start(checkpoint_step::seal, step::save);
    case step::save:
      vote_.attempt([&] {
        if (!log_.objection.empty()) throw failure(log_.objection);
        store_->save({vote_.label(), static_cast<std::uint32_t>(log_.comm.rank), std::move(state_),
                      std::move(log_.messages)});
      });
      return start_vote(step::commit);
    case step::commit:
      vote_.count();
      if (leads_)
        vote_.attempt([&] {
          store_->commit(vote_.label());
          unfinished_.reset();
        });
      if (unfinished_) store_->discard(*unfinished_);
      return start_vote(step::unmark);
    case step::unmark: vote_.count(); return start(checkpoint_step::unmark, step::end);
    default: next_ = step::none;
  }
}

void procedure::start(checkpoint_step kind, step then) {
  next_ = then;
  runtime_.start(kind, log_, work_);
}

void procedure::start_vote(step then, std::uint64_t point) {
  next_ = then;
  runtime_.start(vote_.prepare(point), work_);
}

} // namespace herald::actors::checkpoint
