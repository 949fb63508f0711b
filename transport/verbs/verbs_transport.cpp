#include "transport/verbs/verbs_transport.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "transport/peer_map.hpp"
#include "transport/tcp/tcp_transport.hpp"
#include "transport/verbs/link.hpp"
#include "transport/verbs/port_discovery.hpp"

namespace herald::transport::verbs {
namespace {

/// They share a launcher's value with those of the tcp transport.
constexpr std::size_t max_control_addresses = 6;

class verbs_transport final : public transport {
public:
  /// Of what may be pinned, half is for users' memory, a quarter for buffers, and the rest for the
  /// devices' own queues.
  verbs_transport(const options& settings, std::vector<port> rails, const job_place& place,
                  const tcp::options& control, std::unique_ptr<transport> tcp)
      : context_{settings,
                 control.peer_timeout,
                 {place.rank, 0},
                 std::make_shared<memory_domain>(std::move(rails), lockable_bytes() / 2),
                 control_links(std::move(tcp))},
        outwaits_ranks_(control.outwaits_ranks) {
    const unsigned count = context_.memory->size();
    for (unsigned index = 0; index < count; ++index) {
      const unsigned share =
          context_.memory->port_of(index).limits.queue_pairs / 8 * 7 / place.ranks_on_host;
      context_.rails.emplace_back(*context_.memory, index, lockable_bytes() / 4 / count,
                                  settings.queue_pairs.value_or(share));
    }
  }

  verbs_transport(const verbs_transport&) = delete;
  verbs_transport& operator=(const verbs_transport&) = delete;
  ~verbs_transport() override { context_.memory->close(); }

  std::shared_ptr<memory::registrar> registrar() const { return context_.memory; }

  void open(host& owner) override {
    counters& meters = context_.meters.emplace(counters{owner});
    context_.memory->open(meters, owner.registrations(), context_.settings.cache_bytes);
    for (rail& each : context_.rails) each.open(meters);
    context_.control.open(owner);
    owner.watch(context_.timer.get());
  }

  void connect(peer_id peer, std::string_view address) override {
    if (links_.find(peer) == nullptr) context_.control.dial(peer, address);
    link_to(peer).await();
  }

  void disconnect(peer_id peer) override {
    if (link* with = links_.find(peer)) part_from(*with, false);
  }

  bool close() override {
    if (!std::exchange(is_closing_, true))
      links_.for_each([&](link& each) { part_from(each, outwaits_ranks_); });
    return link_count_ == 0 && context_.control.close();
  }

  /// A link that is leaving is always among `advancing_`.
  bool owes_ranks() const override {
    return std::ranges::any_of(advancing_, &link::owes_frames) || context_.control.owes_ranks();
  }

  post_result post(peer_id to, const frame_header& header, const memory::buffer& payload,
                   std::size_t offset, urgency level) override {
    link* const with = links_.find(to);
    if (with == nullptr) return {};
    message_queue_pair* const way = with->frames();
    if (way == nullptr) [[unlikely]]
      return with->write_to_control_link(header, payload, offset);
    const post_result result = way->write(header, payload, offset);
    const bool is_urgent = level == urgency::urgent && result.done;
    if (is_urgent) way->note_urgent();
    if ((is_urgent || way->is_window_full()) && way->schedule_wakeup()) to_wake_.push_back(to);
    return result;
  }

  bool read(peer_id /*from*/, std::uint64_t /*address*/, std::span<std::byte> /*into*/,
            std::size_t /*whole_bytes*/) override {
    return false;
  }

  bool start_copy(peer_id with, const remote_copy& work) override {
    link* way = links_.find(with);
    if (way == nullptr || !way->start_copy(work)) return false;
    attend_to(*way);
    advance_links();
    return true;
  }

  std::size_t poll() override {
    std::size_t work = 0;
    for (rail& each : context_.rails) {
      work += each.poll();
      if (each.take_trouble()) [[unlikely]]
        attend_to_all();
    }
    if (context_.control.wants_poll()) [[unlikely]]
      serve_control_links();
    if (!advancing_.empty()) advance_links();
    return work;
  }

  void on_readable(int fd) override {
    if (fd == context_.timer.get()) {
      context_.next_alarm = clock::time_point::max();
      attend_to_all();
      context_.home().request_poll();
    } else if (std::ranges::none_of(context_.rails,
                                    [&](rail& each) { return each.on_readable(fd); })) {
      context_.control.on_readable(fd);
    }
  }

  void wake_peers(bool for_room) override {
    std::erase_if(to_wake_, [&](peer_id peer) {
      const link* const with = links_.find(peer);
      return with == nullptr || with->frames() == nullptr || with->frames()->wake_peer(for_room);
    });
  }

  void arm(audience waiting) override {
    waiting_ = waiting;
    arm_rails();
  }

private:
  link& link_to(peer_id peer) {
    if (links_.find(peer) == nullptr) ++link_count_;
    return links_.obtain(peer, &context_, peer);
  }

  void arm_rails() {
    for (rail& each : context_.rails)
      each.wake_for_all(waiting_ != audience::nobody || links_need_waking_);
  }

  void part_from(link& with, bool is_owed) {
    with.leave(is_owed);
    attend_to(with);
    context_.home().request_poll();
  }

  void attend_to(link& with) {
    if (!std::exchange(with.is_advancing, true)) advancing_.push_back(&with);
  }

  void attend_to_all() {
    links_.for_each([&](link& each) { attend_to(each); });
  }

  void advance_links() {
    bool some_ended = false;
    std::erase_if(advancing_, [&](link* each) {
      each->is_advancing = each->advance();
      if (!each->has_ended()) return !each->is_advancing;
      links_.erase(each->peer());
      --link_count_;
      return some_ended = true;
    });
    const bool need_waking = std::ranges::any_of(advancing_, &link::needs_waking);
    if (std::exchange(links_need_waking_, need_waking) == need_waking && !some_ended) return;
    arm_rails();
    // A completion may have come before that. Or the host waits to close, or for free buffers.
    context_.home().request_poll();
  }

  void serve_control_links() {
    context_.control.poll();
    while (std::optional<control_links::event> next = context_.control.next_event()) {
      const bool is_new = links_.find(next->peer) == nullptr;
      if (is_new && !std::holds_alternative<control_links::opened>(next->what)) continue;
      link& with = link_to(next->peer);
      if (is_new && is_closing_) with.leave(false);
      with.note(std::move(next->what));
      attend_to(with);
    }
  }

  transport_context context_;
  const bool outwaits_ranks_;
  peer_map<link> links_;
  std::size_t link_count_ = 0;
  std::vector<link*> advancing_;
  std::vector<peer_id> to_wake_;
  audience waiting_ = audience::nobody;
  bool links_need_waking_ = false;
  bool is_closing_ = false;
};

std::vector<port> rails_among(std::vector<port> ports) {
  std::string reasons;
  for (const port& each : ports) reasons += fmt::format("; {}: {}", each.name(), each.reason);
  std::erase_if(ports, [](const port& each) { return !each.rail; });
  if (ports.empty()) throw std::runtime_error("no port can be used" + reasons);
  std::ranges::sort(ports, {}, &port::rail);
  return ports;
}

} // namespace

std::unique_ptr<transport> make_transport(const options& settings, tcp::options control,
                                          const job_place& place, transport_info& description) {
  std::vector<port> rails = rails_among(discover_ports(settings));
  std::string scope(fabric_names.at(static_cast<std::size_t>(rails.front().kind)));
  // A job on one host listens only on loopback, so other jobs must not count on reaching it.
  const bool is_local = !place.spans_hosts || place.size == 1;
  if (is_local) scope += fmt::format(".{:x}", std::hash<std::string>()(place.job));

  const peer_id self{place.rank, 0};
  control.may_hold = false;
  control.max_addresses = max_control_addresses;
  transport_info of_tcp;
  auto made = std::make_unique<verbs_transport>(
      settings, std::move(rails), place, control,
      tcp::make_transport(control, self, place.size,
                          is_local ? tcp::reach::this_host : tcp::reach::all_hosts, of_tcp));
  description = {
      .name = "verbs", .address = of_tcp.address, .scope = scope, .registrar = made->registrar()};
  return made;
}

} // namespace herald::transport::verbs
