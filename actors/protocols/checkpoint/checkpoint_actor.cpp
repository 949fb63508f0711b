#include "actors/protocols/checkpoint/checkpoint_actor.hpp"

#include "actors/operations/receipt.hpp"

namespace herald::actors {
namespace {

constexpr unsigned begun_frame = frame::message_types;

} // namespace

void checkpoint_actor::handle(const take_step& message) {
  message.log->logs_awaited = ports_.logs.size();
  if (message.step == checkpoint_step::cut) spread(++cuts_);
}

void checkpoint_actor::handle(const step_taken& message) {
  recording& log = *message.log;
  if (message.objection != nullptr && log.objection.empty()) log.objection = message.objection;
  if (--log.logs_awaited == 0) receipt::complete(*log.receipt);
}

void checkpoint_actor::on_frame(link& from, const frame::header& header, frame::bytes /*payload*/) {
  if (frame::type_of(header) != begun_frame) frame::reject();
  if (!peers_.is_rank(from.peer)) throw frame::violation("it posed as a rank of this job");
  if (spread(frame::number_of(header))) send(ports_.announce, {latest_known_});
}

bool checkpoint_actor::spread(std::uint64_t number) {
  if (number <= latest_known_) return false;
  latest_known_ = number;
  const std::uint64_t size = peers_.job_size();
  for (std::uint64_t distance = 1; distance < size; distance *= 2) {
    const peer_id next{static_cast<std::uint32_t>((self_ + distance) % size), 0};
    channel_.send_control(channel_.to(next), frame::make(begun_frame, number, 0),
                          transport::urgency::urgent);
  }
  return true;
}

} // namespace herald::actors
