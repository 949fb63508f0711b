#include "actors/protocols/matching/message_store.hpp"

#include <new>

namespace herald::actors {
namespace {

std::size_t footprint_of(const held_message& message) {
  return memory::block_pool::footprint(message.block_bytes());
}

} // namespace

message_store::message_store(memory::counter_page& page, const channel& frames,
                             flow_control& credit)
    : frames_(frames),
      credit_(credit),
      arrivals_(page.add({"unexpected_arrivals", "Messages that came before their receives."})),
      budget_used_(page.add({"budget_used_bytes",
                             "What unmatched messages take of HERALD_UNEXPECTED_BUDGET.",
                             memory::metric_kind::level})),
      pool_used_(
          page.add({"pool_used_bytes", "The pool's memory that holds messages and envelopes.",
                    memory::metric_kind::level})),
      pool_spare_(
          page.add({"pool_spare_bytes", "The pool's memory that is kept for later messages.",
                    memory::metric_kind::level})) {}

held_message& message_store::hold(const held_message& description) {
  auto* message = new (pool_.take(description.block_bytes())) held_message(description);
  if (message->is_rendezvous()) {
    ++envelopes_;
  } else {
    budget_used_.add(footprint_of(*message));
  }
  if (link* client = frames_.find_client(message->peer)) [[unlikely]]
    flow_control::hold(*client, static_cast<std::int64_t>(footprint_of(*message)));
  arrivals_.add();
  pool_used_.add(footprint_of(*message));
  pool_spare_.set(pool_.spare_bytes());
  return *message;
}

held_message& message_store::hold_unpaid(const envelope& label, peer_id peer, std::uint64_t size) {
  held_message& message = hold({label, peer, wire::type::eager, true, ~std::uint64_t{0}, size});
  credit_.release(-eager_cost(size)); // For `discard` to undo.
  return message;
}

void message_store::discard(held_message& message) {
  pool_used_.subtract(footprint_of(message));
  if (link* client = frames_.find_client(message.peer)) [[unlikely]]
    credit_.let_go(*client, static_cast<std::int64_t>(footprint_of(message)));
  if (message.is_rendezvous()) {
    --envelopes_;
  } else {
    budget_used_.subtract(footprint_of(message));
    credit_.release(eager_cost(message.size));
  }
  free(message);
  pool_spare_.set(pool_.spare_bytes());
}

} // namespace herald::actors
