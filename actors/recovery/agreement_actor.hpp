#pragma once

#include <list>
#include <map>

#include "actors/directory.hpp"
#include "actors/recovery/agreement.hpp"
#include "actors/recovery/sitting.hpp"

namespace herald::actors {

/// The actor that runs agreements, one at a time on each communicator. It goes on answering for
/// the latest of each, since a chair that dies may have told only some members of its decision.
class agreement_actor final : public actor {
public:
  using letters = letter_list<peer_lost>;

  agreement_actor(board& notices, const directory& actors);

  void handle(const start_agreement& message);
  void handle(const request_came& message);
  void handle(const operation_done& message);
  void receive(const peer_lost& letter);

private:
  /// A motion on its way in or out.
  struct transit {
    operation work;
    std::string bytes;
  };

  struct heard_motion {
    peer_id from;
    motion said;
  };

  /// A communicator with an agreement that has begun, here or elsewhere.
  struct chamber {
    std::list<agreement*> calls;
    std::optional<sitting> session; ///< For the first of them.
    std::vector<heard_motion> early;
  };

  struct minutes {
    std::uint64_t serial;
    verdict decision;
  };

  void hear(const heard_motion& heard);
  void advance(std::uint64_t context);
  void convene(chamber& room);
  void conclude(agreement& call, const verdict& decision);
  void post(peer_id to, const motion& said);
  void start(std::unique_ptr<transit> item);

  const directory& actors_;
  std::set<peer_id> lost_;
  std::map<std::uint64_t, chamber> chambers_;
  std::map<std::uint64_t, minutes> latest_;
  std::map<const operation*, std::unique_ptr<transit>> transits_;
  std::size_t running_ = 0;
  memory::counter agreements_;
};

} // namespace herald::actors
