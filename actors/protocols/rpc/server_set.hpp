#pragma once

#include <map>

#include "actors/protocols/rpc/handler_metrics.hpp"
#include "actors/protocols/rpc/server.hpp"

namespace herald::actors::rpc {

/// This runtime's servers and their handlers, by context, and the replies that they owe.
class server_set {
public:
  /// Where a call should go. With no server, it should wait unless it has a `refusal`.
  struct choice {
    server* taker = nullptr;
    const handler_slot* handler = nullptr;
    handler_metrics* metrics = nullptr;
    status refusal = status::ok;
  };

  server_set(memory::counter_page& page, std::size_t client_budget_bytes,
             std::size_t service_budget_bytes)
      : metrics_(page), replies_(&peer::reply_share, client_budget_bytes, service_budget_bytes) {}

  void add(server& added);
  void add_handler(server& owner, const handler_slot& handler);

  /// It gets no more calls, but is kept until `forget_if_done`.
  void remove(server& leaver);
  [[gnu::noinline]] void forget_if_done(server& leaver);

  bool has_any() const { return !kept_.empty(); }
  std::vector<server*> on(std::uint64_t context) const;

  /// Of several servers that have the handler, takes the one with the fewest calls.
  choice choose(const incoming_call& call);
  handler_metrics& metrics_of_unknown_handlers() { return metrics_.unknown(); }

  // A reply or an item counts against its caller's budget until it has left.

  byte_budget& replies() { return replies_; }
  const byte_budget& replies() const { return replies_; }
  [[gnu::noinline]] void hold_reply(const incoming_call& call, std::size_t bytes);
  [[gnu::noinline]] void release_reply(const incoming_call& call, std::size_t bytes);

  // The servers for which something has changed.

  void mark_due(server& changed) {
    if (!std::exchange(changed.is_due, true)) due_.push_back(&changed);
  }
  server* take_due();

private:
  struct offer {
    server* taker;
    const handler_slot* handler;
  };

  struct handler_entry {
    std::vector<offer> offers;
    handler_metrics* metrics;
  };

  struct context_entry {
    std::vector<server*> servers;
    boost::unordered_flat_map<std::string, handler_entry> handlers;
  };

  handler_metrics_table metrics_;
  byte_budget replies_;
  boost::unordered_flat_map<std::uint64_t, context_entry> contexts_;
  std::map<const server*, std::shared_ptr<server>> kept_;
  std::vector<server*> due_;
};

} // namespace herald::actors::rpc
