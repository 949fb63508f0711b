#pragma once

#include "actors/protocols/rpc/byte_budget.hpp"

namespace herald::actors::rpc {

/// A handler of one server's. The actor only passes `function` on.
struct handler_slot {
  std::string name;
  void* function;
};

/// One server's share of the calls to a communicator, and the order in which it gets them.
///
/// Each caller has a lane, in which its calls keep their order. The lanes take turns, so a caller
/// with many calls delays another by one at most. Its owner may use the public fields that say so.
/// The rest is the actor's.
class server : public std::enable_shared_from_this<server> {
public:
  /// How many calls may be in their handlers at once.
  struct limits {
    std::size_t in_all;
    std::size_t for_each_caller;
  };

  server(std::uint64_t on_context, std::shared_ptr<transport::service> of_service, limits places)
      : context(on_context), service(std::move(of_service)), places_(places) {}

  const std::uint64_t context;
  const std::shared_ptr<transport::service> service;

  // The owner's.
  std::list<handler_slot> handlers;
  incoming_call* accepted = nullptr; ///< The result of an `accept_call`.

  operation* acceptor = nullptr;
  chain<operation> awaiting_idleness;
  bool has_started = false;
  bool is_draining = false;
  bool has_given_up = false; ///< Its drain has expired, so nothing more is waited for.
  bool is_removed = false;
  bool is_due = false;     ///< It is among those that the callee has to look at.
  std::size_t untaken = 0; ///< Its replies and items that have yet to leave.

  std::size_t load() const { return calls_; }
  bool is_idle() const { return calls_ == 0 && untaken == 0; }

  /// Takes a call on. It does not get in line before `line_up`.
  void add(incoming_call& call);
  void line_up(incoming_call& call);

  /// Lets a call go that waits or runs.
  void remove(incoming_call& call);

  /// For when something that held up a lane may have changed.
  void review(lane& callers);

  /// Gives a place to the next call, if there is one. A caller whose replies pile up has to wait.
  incoming_call* take_next(byte_budget& replies);

  /// For a lane that has no calls, and is about to go.
  void forget(lane& callers);
  void forget_lanes() { listed_ = {}; }

private:
  bool is_ready(const lane& callers) const;

  const limits places_;
  chain<lane> listed_;
  std::size_t calls_ = 0;
  std::size_t running_ = 0;
};

} // namespace herald::actors::rpc
