#include "transport/verbs/verbs_transport.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "transport/control/link_table.hpp"
#include "transport/verbs/link.hpp"
#include "transport/verbs/port_discovery.hpp"

namespace herald::transport::verbs {
namespace {

/// Adapters cache the state of a few hundred connections, and slow down with more. So a job with
/// more ranks on other hosts than this starts on datagrams, and then a rank makes no more queue
/// pairs than the second figure.
constexpr unsigned most_peers_for_connections = 1024;
constexpr unsigned pairs_beside_datagrams = 256;

/// A lost datagram is sent again only while its sender makes progress, so `manual` mode has none
/// unless it asks.
options settle(options settings, const job_place& place) {
  if (settings.datagrams != datagram_use::automatic) return settings;
  if (place.size - place.ranks_on_host > most_peers_for_connections)
    settings.datagrams = datagram_use::on;
  if (!settings.answers_while_away) settings.datagrams = datagram_use::off;
  return settings;
}

class verbs_transport final : public transport {
public:
  /// Of what may be pinned, half is for users' memory, a quarter for buffers, and the rest for the
  /// devices' own queues.
  verbs_transport(const options& settings, std::vector<port> rails, const job_place& place,
                  const tcp::options& control)
      : context_{settings,
                 control.peer_timeout,
                 control.idle_time,
                 {place.rank, 0},
                 std::make_shared<memory_domain>(std::move(rails), lockable_bytes() / 2),
                 control_links(control, place)},
        outwaits_ranks_(control.outwaits_ranks) {
    const unsigned count = context_.memory->size();
    for (unsigned index = 0; index < count; ++index) {
      unsigned share =
          context_.memory->port_of(index).limits.queue_pairs / 8 * 7 / place.ranks_on_host;
      if (settings.datagrams == datagram_use::on) share = std::min(share, pairs_beside_datagrams);
      context_.rails.emplace_back(*context_.memory, index, lockable_bytes() / 4 / count,
                                  pair_budget(settings.queue_pairs.value_or(share),
                                              settings.datagrams != datagram_use::off));
    }
  }

  verbs_transport(const verbs_transport&) = delete;
  verbs_transport& operator=(const verbs_transport&) = delete;
  ~verbs_transport() override { context_.memory->close(); }

  transport_info describe() const {
    const auto kind = static_cast<std::size_t>(context_.rails.front().where().kind);
    transport_info made = context_.control.describe("verbs", fabric_names.at(kind));
    made.registrar = context_.memory;
    return made;
  }

  void open(host& owner) override {
    counters& meters = context_.meters.emplace(counters{owner});
    context_.memory->open(meters, owner.registrations(), context_.settings);
    for (rail& each : context_.rails) each.open(meters);
    context_.control.open(owner);
    owner.watch(context_.timer.get());
  }

  void connect(peer_id peer, std::string_view address) override { links_.connect(peer, address); }
  void disconnect(peer_id peer) override { links_.disconnect(peer); }

  bool close() override {
    links_.close(outwaits_ranks_);
    return links_.empty() && context_.control.close();
  }

  bool owes_ranks() const override { return links_.owes_frames() || context_.control.owes_ranks(); }

  post_result post(peer_id to, const frame_header& header, const memory::buffer& payload,
                   std::size_t offset, urgency level) override {
    link* const with = links_.find(to);
    if (with == nullptr) return {};
    frame_carrier* const way = with->frames();
    if (way == nullptr) [[unlikely]]
      return with->write_to_control_link(header, payload, offset);
    const post_result result = way->write(header, payload, offset);
    if (way->note_write(level == urgency::urgent && result.done)) to_wake_.push_back(to);
    return result;
  }

  bool read(peer_id /*from*/, std::uint64_t /*address*/, std::span<std::byte> /*into*/,
            std::size_t /*whole_bytes*/) override {
    return false;
  }

  bool start_copy(peer_id with, const remote_copy& work) override {
    link* way = links_.find(with);
    if (way == nullptr || !way->start_copy(work)) return false;
    links_.attend_to(*way);
    advance_links();
    return true;
  }

  std::size_t poll() override {
    std::size_t work = 0;
    for (rail& each : context_.rails) {
      work += each.poll();
      for (const peer_id peer : each.to_attend_to()) links_.attend_to(peer);
      each.to_attend_to().clear();
    }
    if (context_.control.wants_poll()) [[unlikely]]
      links_.serve_control_links();
    if (!links_.advancing().empty()) advance_links();
    return work;
  }

  void on_readable(int fd) override {
    if (fd == context_.timer.get()) {
      take_alarms();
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
  void arm_rails() {
    for (rail& each : context_.rails)
      each.wake_for_all(waiting_ != audience::nobody || links_need_waking_);
  }

  void take_alarms() {
    const clock::time_point now = clock::now();
    auto& alarms = context_.alarms;
    for (; !alarms.empty() && alarms.begin()->first <= now; alarms.erase(alarms.begin()))
      links_.attend_to(alarms.begin()->second);
    if (!alarms.empty()) memory::set_timer(context_.timer, alarms.begin()->first - now);
    context_.home().request_poll();
  }

  void advance_links() {
    const bool some_ended = links_.advance();
    const bool need_waking = std::ranges::any_of(links_.advancing(), &link::needs_waking);
    if (std::exchange(links_need_waking_, need_waking) == need_waking && !some_ended) return;
    arm_rails();
    // A completion may have come before that. Or the host waits for free buffers.
    context_.home().request_poll();
  }

  transport_context context_;
  const bool outwaits_ranks_;
  link_table<link, transport_context> links_{context_, context_.control};
  std::vector<peer_id> to_wake_;
  audience waiting_ = audience::nobody;
  bool links_need_waking_ = false;
};

std::vector<port> rails_among(std::vector<port> ports) {
  std::string reasons;
  for (const port& each : ports) reasons += fmt::format("; {}: {}", each.name(), each.reason);
  const bool has_unsuited = std::ranges::any_of(ports, &port::is_unsuited);
  std::erase_if(ports, [](const port& each) { return !each.rail; });
  if (ports.empty() && has_unsuited) throw unsuited_device("no port can be used" + reasons);
  if (ports.empty()) throw std::runtime_error("no port can be used" + reasons);
  std::ranges::sort(ports, {}, &port::rail);
  return ports;
}

} // namespace

std::unique_ptr<transport> make_transport(const options& settings, const tcp::options& control,
                                          const job_place& place, transport_info& description) {
  auto made = std::make_unique<verbs_transport>(
      settle(settings, place), rails_among(discover_ports(settings)), place, control);
  description = made->describe();
  return made;
}

} // namespace herald::transport::verbs
