#include "actors/request_handler/lookout.hpp"

namespace herald::actors {
namespace {

constexpr std::size_t max_sound_contexts = 1024;

} // namespace

const peer_failure* lookout::watch_over(const operation& receive) {
  const envelope& wanted = receive.match.wanted;
  if (wanted.source != any_source) {
    if (receive.peer.is_foreign()) sends_.hail(receive.peer);
    return nullptr;
  }
  if (sound_.contains(wanted.context)) return nullptr;
  const roster::senders senders = roster_.senders_on(wanted.context);
  bool all_gone = senders.are_all;
  for (const peer_id each : senders.foreigners) {
    sends_.hail(each);
    const peer_failure* failure = out_.failure_of(each);
    all_gone &= failure != nullptr;
    if (failure != nullptr && !keeps_going_ && shows_death(*failure)) return failure;
  }
  if (all_gone) return out_.failure_of(senders.foreigners.front());
  if (sound_.size() == max_sound_contexts) sound_.clear();
  sound_.insert(wanted.context);
  return nullptr;
}

} // namespace herald::actors
