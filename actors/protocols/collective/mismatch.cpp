#include "actors/protocols/collective/mismatch.hpp"

#include <fmt/core.h>

#include "actors/protocols/collective/schedule.hpp"

namespace herald::actors {
namespace {

std::string name_of_member(const communicator& comm, peer_id peer) {
  if (const std::optional<int> rank = comm.own_group().rank_of(peer))
    return fmt::format("rank {}", *rank);
  return fmt::format("rank {} of the other group", comm.members.rank_of(peer).value_or(-1));
}

} // namespace

std::string mismatch_text(const schedule& failed, collective_signature::wording words) {
  using evidence = mismatch::evidence;
  const std::string own = fmt::format(
      "the ranks' calls do not match: collective {} on this communicator is {} at rank {}",
      failed.serial(), failed.signature().text(words), failed.comm().rank);
  if (failed.trouble().second_hand)
    return own + ", which needed data from a rank that has met another call or size";

  const auto& [peer, found, theirs] = failed.difference();
  const std::string other = name_of_member(failed.comm(), peer);
  const std::string call = theirs.text(words, found == evidence::rough_signature);
  if (found == evidence::other_serial) {
    return fmt::format("{}, but {} is in another, {}; one of them has left out a collective", own,
                       other, call);
  }
  if (found == evidence::gone_past)
    return fmt::format("{}, but {} has gone past it with no matching transfer", own, other);
  if (call != failed.signature().text(words))
    return fmt::format("{}, but {} at {}", own, call, other);
  return fmt::format(
      "{} and at {}, but their transfers differ; do their counts agree, and is only one blocking?",
      own, other);
}

} // namespace herald::actors
