#include "actors/channel/traffic_counters.hpp"

#include "transport/transport.hpp"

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
    metric{"sent_control_frames", "Requests to send, answers and credit sent to it."},
    metric{"received_control_frames", "Requests to send, answers and credit that came from it."},
    metric{sizes_name, "The smallest eager messages sent to it.", memory::metric_kind::tally,
           transport::whole_payload_bytes + 1}};

} // namespace

traffic_counters::traffic_counters(memory::counter_page& page)
    : page_(page),
      sizes_(page.add({sizes_name, "The sizes of the messages sent.",
                       memory::metric_kind::histogram, size_buckets + 1, 1, 2})),
      with_tally_(page.add_shape("peer", peer_columns)),
      without_tally_(page.add_shape("peer", std::span(peer_columns).first(tally))) {
  static_assert(peer_columns.size() == tally + 1);
}

traffic_counters::row traffic_counters::open(std::string_view peer_name, bool tallies) const {
  auto listing = page_.add_row(tallies ? with_tally_ : without_tally_, peer_name);
  // The histogram must not lose a tally that readers cannot see.
  const std::uint64_t tallied = tallies && listing->is_listed() ? peer_columns[tally].cells : 0;
  const memory::counter cells = (*listing)[0];
  return {cells, tallied, std::move(listing)};
}

traffic_counters::row traffic_counters::open_for_client() {
  if (!clients_.listing) clients_ = open("guests", false);
  return {clients_.cells, 0, nullptr};
}

void traffic_counters::retire(const row& leaver) {
  if (!leaver.listing) return;
  if (!former_peers_.listing) former_peers_ = open("former guests", false);
  for (std::size_t i = 0; i < tally; ++i) former_peers_.cells[i].add(leaver.cells[i].get());
}

} // namespace herald::actors
