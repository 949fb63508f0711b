#include "transport/tcp/tcp_transport.hpp"

#include <fcntl.h>
#include <sys/resource.h>

#include <algorithm>
#include <climits>
#include <map>
#include <ranges>
#include <set>

#include "memory/record_bytes.hpp"
#include "transport/tcp/doorman.hpp"
#include "transport/tcp/inquiry.hpp"
#include "transport/tcp/link_set.hpp"
#include "transport/tcp/outgoing_call.hpp"
#include "transport/tcp/rank_address.hpp"

namespace herald::transport::tcp {
namespace {

/// What a rank of another job claims to be. The note is then its global name.
constexpr std::uint32_t foreigner = inquirer - 1;

/// Shared memory takes several descriptors for each peer, and TCP takes one. The kernel gives out
/// the lowest free number, so a quarter of them are in use once the one at a quarter is.
bool has_descriptors_to_spare() {
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  const auto quarter = static_cast<int>(std::min<rlim_t>(files.rlim_cur, INT_MAX) / 4);
  return std::ranges::none_of(std::views::iota(quarter, quarter + 8),
                              [](int fd) { return ::fcntl(fd, F_GETFD) >= 0; });
}

class tcp_transport final : public transport {
public:
  tcp_transport(options settings, peer_id self, std::size_t job_size,
                std::vector<std::shared_ptr<service>> doors)
      : options_(std::move(settings)),
        self_(self),
        job_size_(job_size),
        job_doors_(std::move(doors)) {}

  void open(host& owner) override {
    host_ = &owner;
    counters_.emplace(owner);
    for (const auto& each : job_doors_) parts().doors.add(each);
  }

  void connect(peer_id peer, std::string_view address) override {
    if (parts().links.has(peer)) return host_->connected(peer, {});
    try {
      rank_address other = rank_address::parse(address);
      call(peer,
           {other.secret, std::move(other.addresses), claim_for(peer), {}, peer.index < job_size_});
    } catch (const std::invalid_argument& failure) {
      host_->lose(peer, {false, failure.what()});
    }
  }

  void open_service(const std::shared_ptr<service>& side, peer_id server,
                    std::string_view introduction) override {
    if (!side->is_client()) return parts().doors.add(side);
    call(server, {side->secret,
                  side->addresses,
                  {0, has_descriptors_to_spare() ? introduction : ""},
                  side->retry_until});
  }

  void disconnect(peer_id peer) override {
    if (!parts_) return;
    parts_->calls.erase(peer);
    parts_->links.remove(peer);
  }

  bool close() override {
    if (!parts_) return true;
    parts_->doors.close();
    parts_->calls.clear();
    parts_->links.remove_all();
    return parts_->links.empty();
  }

  post_result post(peer_id to, const frame_header& header, const memory::buffer& payload,
                   std::size_t offset, urgency level) override {
    return parts_->links.post(to, header, payload, offset, level);
  }

  bool read(peer_id /*from*/, std::uint64_t /*address*/, std::span<std::byte> /*into*/,
            std::size_t /*whole_bytes*/) override {
    return false;
  }

  std::size_t poll() override { return parts_ ? parts_->links.poll() : 0; }

  void on_readable(int fd) override {
    if (parts_->links.on_readable(fd) || parts_->doors.on_readable(fd)) return;
    const clock::time_point now = clock::now();
    const bool is_timer = parts_->shop.take_timer_event(fd);
    if (is_timer) {
      parts_->links.on_time(now);
      parts_->doors.on_time(now);
    }
    for (auto next = parts_->calls.begin(); next != parts_->calls.end();) {
      auto& [peer, call] = *next++;
      if (is_timer || call.owns(fd)) advance(peer, call, now);
    }
  }

  void chase(bool /*for_room*/) override {} // A frame wakes its receiver.

  void arm(audience waiting) override {
    waiting_ = waiting;
    if (parts_) parts_->links.arm(waiting);
  }

private:
  struct machinery {
    machinery(tcp_transport& self)
        : shop(*self.host_, self.options_, *self.counters_),
          links(shop),
          doors(shop, std::bind_front(&tcp_transport::receive, &self)) {}

    workshop shop;
    link_set links;
    doorman doors;
    std::map<peer_id, outgoing_call> calls;
  };

  /// Made on first use, so that a job on one host pays nothing for this transport.
  machinery& parts() {
    if (!parts_) {
      parts_ = std::make_unique<machinery>(*this);
      parts_->links.arm(waiting_);
    }
    return *parts_;
  }

  claim claim_for(peer_id peer) const {
    if (!peer.is_foreign()) return {self_.index, {}};
    std::string name;
    memory::put(name, host_->name_of(self_));
    return {foreigner, name};
  }

  peer_id claimant(const claim& theirs) const {
    if (theirs.word != foreigner) return {theirs.word, 0};
    memory::record_reader note({theirs.note.data(), theirs.note.size()});
    return host_->recognize(note.take<global_name>(), rank_address::no_port); // It has this link.
  }

  bool is_rank(peer_id peer) const { return peer.index < job_size_ || peer.is_foreign(); }

  void call(peer_id peer, outgoing_call::target&& target) {
    machinery& made = parts();
    advance(peer, made.calls.try_emplace(peer, made.shop, std::move(target)).first->second,
            clock::now());
  }

  void advance(peer_id peer, outgoing_call& call, clock::time_point now) {
    std::optional<outgoing_call::outcome> done = call.advance(now);
    if (!done) return;
    parts_->calls.erase(peer);
    if (!done->connection) {
      if (is_rank(peer)) given_up_.insert(peer);
      return host_->lose(peer, {false, done->failure, done->rejected, done->peer_may_be_well});
    }
    if (done->introduction.empty()) parts_->links.add(peer, std::move(done->connection));
    host_->connected(peer, done->introduction);
  }

  void receive(const std::shared_ptr<service>& door, handshake& talk, const claim& theirs) {
    if (!door->for_ranks) return receive_client(door, talk, theirs);
    if (theirs.word == inquirer) return receive_inquirer(door->secret, talk);
    const peer_id peer = claimant(theirs);
    const answer word = judge(peer);
    talk.send(verdict{word, {}});
    if (word != answer::accepted) return;
    parts_->links.add(peer, talk.take_socket());
    host_->called_by(peer);
    if (parts_->calls.erase(peer) != 0) host_->connected(peer, {});
  }

  void receive_inquirer(const key& secret, handshake& talk) {
    talk.send(verdict{answer::accepted, {}});
    host_->inquired(
        [secret, connection = std::make_shared<memory::socket>(talk.take_socket())](
            std::string_view text) { answer_inquiry(std::move(*connection), secret, text); });
  }

  /// When both sides have made their claims at once, the lower name's connection is the link.
  answer judge(peer_id peer) const {
    if (!is_rank(peer) || peer == self_ || given_up_.contains(peer)) return answer::refused;
    const auto ours = parts_->calls.find(peer);
    const bool ours_wins = ours != parts_->calls.end() && ours->second.has_claimed() &&
                           host_->name_of(self_) < host_->name_of(peer);
    return ours_wins || parts_->links.has(peer) ? answer::use_ours : answer::accepted;
  }

  void receive_client(const std::shared_ptr<service>& door, handshake& talk, const claim& theirs) {
    const std::string_view wish = has_descriptors_to_spare() ? theirs.introduction() : "";
    const std::optional<admission> guest = host_->admit(door, wish);
    if (!guest) return talk.send(verdict{answer::refused, {}});
    try {
      talk.send(verdict{answer::accepted, guest->introduction});
    } catch (const handshake_failure& failure) {
      host_->lose(guest->peer, {false, failure.what()});
      throw;
    }
    if (guest->introduction.empty()) parts_->links.add(guest->peer, talk.take_socket());
    host_->connected(guest->peer, guest->introduction.empty() ? "" : wish);
  }

  const options options_;
  const peer_id self_;
  const std::size_t job_size_;
  const std::vector<std::shared_ptr<service>> job_doors_;
  host* host_ = nullptr;
  std::optional<counters> counters_;
  audience waiting_ = audience::nobody;
  std::set<peer_id> given_up_; ///< We could never answer these.
  std::unique_ptr<machinery> parts_;
};

} // namespace

door_set open_doors(const options& settings, reach who) {
  if (who == reach::nobody) return {{}, rank_address::no_port};
  const key secret = key::random();
  door_set made{{}, secret.hex()};
  std::string failure = "HERALD_TCP_INTERFACES names no interface that is up and has an address";
  for (const address& each : settings.interfaces.addresses(who == reach::this_host)) {
    if (made.doors.size() == settings.max_addresses) break;
    try {
      auto door = std::make_shared<service>();
      door->secret = secret;
      door->door = listen_at(each, settings.ports);
      made.address += "," + address::of(door->door.get()).text();
      made.doors.push_back(std::move(door));
    } catch (const std::system_error& cause) {
      failure = cause.what();
    }
  }
  if (made.doors.empty()) throw std::runtime_error(failure);
  return made;
}

std::unique_ptr<transport> make_transport(const options& settings, peer_id self,
                                          std::size_t job_size, reach who, offer& description) {
  door_set opened = open_doors(settings, who);
  for (const auto& each : opened.doors) each->for_ranks = true;
  description = {.name = "tcp", .address = opened.address, .takes_guests = true};
  return std::make_unique<tcp_transport>(settings, self, job_size, std::move(opened.doors));
}

} // namespace herald::transport::tcp
