#include "actors/request_handler/ledger.hpp"

namespace herald::actors {
namespace {

using memory::metric;

constexpr std::string_view sizes_name = "message_size_bytes";

constexpr std::array peer_columns{
    metric{"sent_eager_messages", "Messages sent to it together with their payloads."},
    metric{"sent_eager_bytes", "The size of the eager messages sent to it."},
    metric{"sent_rendezvous_messages", "Messages sent to it whose payloads wait for a receive."},
    metric{"sent_rendezvous_bytes", "The size of the rendezvous messages sent to it."},
    metric{"received_eager_messages", "Messages that came from it together with their payloads."},
    metric{"received_eager_bytes", "The size of the eager messages from it."},
    metric{"received_rendezvous_messages", "Messages from it whose payloads wait for a receive."},
    metric{"received_rendezvous_bytes", "The size of the rendezvous messages from it."},
    metric{"credit_stalls", "Times that sends to it had to wait for credit."},
    metric{"sent_control_frames", "Offers, answers and credit sent to it."},
    metric{"received_control_frames", "Offers, answers and credit that came from it."},
    metric{sizes_name, "The smallest eager messages sent to it.", memory::metric_kind::tally,
           transport::whole_payload_bytes + 1}};

} // namespace

ledger::ledger(board& notices)
    : board_(notices),
      sizes_(notices.counters.add({sizes_name, "The sizes of the messages sent.",
                                   memory::metric_kind::histogram, size_buckets + 1, 1, 2})),
      shape_(notices.counters.add_shape("peer", peer_columns)) {
  static_assert(peer_columns.size() == tally + 1);
}

ledger::account ledger::open(peer_id peer) {
  std::unique_ptr<memory::counter_row>& row = rows_.obtain(peer);
  if (!row) row = board_.counters.add_row(shape_, board_.guests.name_of(peer));
  // The histogram must not lose a tally that readers cannot see, or that will be retired.
  const bool tallies = row->is_listed() && !board_.guests.is_guest(peer);
  return {(*row)[0], peer.index, tallies ? peer_columns[tally].cells : 0};
}

void ledger::retire(peer_id guest) {
  if (const auto* row = rows_.find(guest)) {
    if (!former_guests_) former_guests_ = board_.counters.add_row(shape_, "former guests");
    for (std::size_t i = 0; i < tally; ++i) (*former_guests_)[i].add((**row)[i].get());
  }
  rows_.erase(guest);
}

void ledger::count_stall(const account& to, const operation& send) {
  to.cells[stalls].add();
  if (board_.events.is_open())
    note(event::kind::credit_stall, to, send.match.wanted, send.data.size, 0);
}

/// An answer may be for a guest that has been retired, and then goes nowhere.
void ledger::count_control(peer_id peer, column which) {
  if (!board_.guests.is_guest(peer) || rows_.find(peer) != nullptr) open(peer).cells[which].add();
}

void ledger::note_loss(peer_id peer) const {
  if (board_.events.is_open())
    board_.events.note({.what = event::kind::peer_lost, .peer = peer.index});
}

void ledger::note(event::kind what, const account& other, const envelope& label,
                  std::uint64_t bytes, std::uint64_t number) const {
  board_.events.note({.what = what,
                      .peer = other.peer,
                      .context = label.context,
                      .bits = label.bits,
                      .bytes = bytes,
                      .number = number});
}

} // namespace herald::actors
