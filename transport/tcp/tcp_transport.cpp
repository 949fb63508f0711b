#include "transport/tcp/tcp_transport.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "memory/encoding/record_bytes.hpp"
#include "memory/os/headroom.hpp"
#include "transport/shortage.hpp"
#include "transport/tcp/acceptor.hpp"
#include "transport/tcp/connector.hpp"
#include "transport/tcp/inquiry.hpp"
#include "transport/tcp/link_set.hpp"
#include "transport/tcp/rank_address.hpp"
#include "transport/tcp/tls_context.hpp"

namespace herald::transport::tcp {
namespace {

/// The rank in the request of a process from another job. The note then holds its global name.
constexpr std::uint32_t external = stack_inquirer - 1;

/// A newcomer is turned away while this much is still free, so that others can go on.
constexpr std::size_t least_free_address_bytes = 16 << 20;

/// Moving to shared memory takes a few for a moment. With fewer, a client stays on its connection.
constexpr std::size_t descriptors_for_moving = 8;

class tcp_transport final : public transport {
public:
  tcp_transport(options settings, peer_id self, std::size_t job_size,
                std::vector<std::shared_ptr<service>> listeners)
      : options_(std::move(settings)),
        self_(self),
        job_size_(job_size),
        job_listeners_(std::move(listeners)) {}

  void open(host& owner) override {
    host_ = &owner;
    counters_.emplace(owner);
    parts_ = std::make_unique<components>(*this); // Later there may be no descriptors for it.
    for (const auto& each : job_listeners_) parts_->listeners.add(each);
  }

  void connect(peer_id peer, std::string_view address) override {
    if (peer.index < job_size_) ranks_[peer].address = address;
    if (parts_->links.has(peer)) return host_->connected(peer, {});
    try {
      rank_address other = rank_address::parse(address);
      call(peer, {.proof = {other.secret},
                  .addresses = std::move(other.addresses),
                  .ours = request_for(peer),
                  .is_patient = peer.index < job_size_,
                  .is_rank = true});
    } catch (const std::invalid_argument& failure) {
      host_->lose(peer, {false, failure.what()});
    }
  }

  void open_service(const std::shared_ptr<service>& side, peer_id server,
                    std::string_view introduction) override {
    if (!side->is_client()) return parts_->listeners.add(side);
    callers_[server] = side;
    call(server,
         {side->proof, side->addresses, {0, introduction}, side->not_before, side->retry_until});
  }

  void disconnect(peer_id peer) override { part_from(peer, false); }
  void close_link(peer_id peer) override { part_from(peer, is_rank(peer)); }
  void pause_link(peer_id peer) override { parts_->links.pause(peer); }

  bool close() override {
    parts_->listeners.close();
    parts_->calls.clear();
    parts_->links.remove_all([this](peer_id peer) { return is_rank(peer); });
    return parts_->links.empty();
  }

  bool owes_ranks() const override { return parts_->links.owes_any(); }

  post_result post(peer_id to, const frame_header& header, const memory::buffer& payload,
                   std::size_t offset, urgency level) override {
    const post_result result = parts_->links.post(to, header, payload, offset, level);
    // A call may fail at once, which the host cannot be told in the middle of a post.
    if (!result.done && wants_redial(to) && to_redial_.insert(to).second)
      parts_->context.wake_by(clock::now());
    return result;
  }

  bool read(peer_id /*from*/, std::uint64_t /*address*/, std::span<std::byte> /*into*/,
            std::size_t /*whole_bytes*/) override {
    return false;
  }

  std::size_t poll() override { return parts_->links.poll(); }

  void on_readable(int fd) override {
    if (parts_->links.on_readable(fd) || parts_->listeners.on_readable(fd)) return;
    const clock::time_point now = clock::now();
    const bool is_timer = parts_->context.take_timer_event(fd);
    if (is_timer) {
      parts_->links.on_time(now);
      parts_->listeners.on_time(now);
      for (const peer_id peer : std::exchange(to_redial_, {})) {
        if (wants_redial(peer)) connect(peer, std::string(ranks_.at(peer).address));
      }
    }
    for (auto next = parts_->calls.begin(); next != parts_->calls.end();) {
      auto& [peer, call] = *next++;
      if (is_timer || call.owns(fd)) advance(peer, call, now);
    }
  }

  void hasten_poll() override { parts_->links.hasten_poll(); }
  void wake_peers(bool /*for_room*/) override {} // A frame wakes its receiver.

  void arm(audience waiting) override { parts_->links.arm(waiting); }

private:
  struct rank_record {
    std::string address;          ///< If this side has been asked to connect to it.
    std::uint64_t links_made = 0; ///< Both sides count alike.
    bool is_given_up = false;     ///< We could never answer it.
  };

  struct components {
    components(tcp_transport& self)
        : context(*self.host_, self.options_, *self.counters_),
          links(context, self.job_size_),
          listeners(context, std::bind_front(&tcp_transport::receive, &self)) {}

    transport_context context;
    link_set links;
    acceptor listeners;
    std::map<peer_id, connector> calls;
  };

  bool wants_redial(peer_id peer) const {
    return parts_->links.has_paused(peer) && !parts_->calls.contains(peer) &&
           !record_of(peer).is_given_up && !record_of(peer).address.empty();
  }

  connect_request request_for(peer_id peer) const {
    std::string note;
    peer.is_external() ? memory::put(note, host_->name_of(self_))
                       : memory::put(note, record_of(peer).links_made);
    return {peer.is_external() ? external : self_.index, note};
  }

  const rank_record& record_of(peer_id peer) const {
    static const rank_record blank;
    const auto found = ranks_.find(peer);
    return found != ranks_.end() ? found->second : blank;
  }

  void add_link(peer_id peer, connection made) {
    if (peer.index < job_size_) ++ranks_[peer].links_made;
    parts_->links.add(peer, std::move(made));
  }

  /// A call that lost to the other side's may be read only after that link has been paused.
  bool is_outdated(peer_id peer, const connect_request& theirs) const {
    memory::record_reader note({theirs.note.data(), theirs.note.size()});
    return note.take<std::uint64_t>() < record_of(peer).links_made;
  }

  peer_id requester_of(const connect_request& theirs) const {
    if (theirs.word != external) return {theirs.word, 0};
    memory::record_reader note({theirs.note.data(), theirs.note.size()});
    return host_->recognize(note.take<global_name>(), rank_address::no_port); // It has this link.
  }

  void part_from(peer_id peer, bool is_owed) {
    if (peer.index < job_size_) ranks_[peer].is_given_up = true; // Even if its link is paused.
    if (peer.is_external()) ranks_.erase(peer);
    callers_.erase(peer);
    parts_->calls.erase(peer);
    parts_->links.remove(peer, is_owed);
  }

  bool is_rank(peer_id peer) const { return peer.index < job_size_ || peer.is_external(); }

  void call(peer_id peer, connector::target&& target) {
    advance(peer, parts_->calls.try_emplace(peer, parts_->context, std::move(target)).first->second,
            clock::now());
  }

  void advance(peer_id peer, connector& call, clock::time_point now) {
    std::optional<connector::outcome> done = call.advance(now);
    if (!done) return;
    parts_->calls.erase(peer);
    parts_->context.restore_reserve();
    const auto caller = callers_.extract(peer);
    if (!done->link) {
      if (is_rank(peer)) ranks_[peer].is_given_up = true;
      return host_->lose(peer, done->failure);
    }
    if (caller) caller.mapped()->max_message_bytes = done->reply.max_message_bytes;
    if (done->reply.introduction().empty()) add_link(peer, std::move(done->link));
    host_->connected(peer, done->reply.introduction());
  }

  void receive(const std::shared_ptr<service>& listener, handshake& talk,
               const connect_request& theirs, int shortage) {
    const bool is_of_rank = listener->for_ranks && theirs.word < stack_inquirer;
    if (!is_of_rank && shortage != 0) return refuse(talk, shortage);
    if (!listener->for_ranks) return receive_client(listener, talk, theirs);
    if (!is_of_rank) return receive_inquirer(talk, theirs.word == stack_inquirer);
    const peer_id peer = requester_of(theirs);
    const answer word = answer_for(peer, theirs);
    if (word == answer::accepted && (shortage != 0 || theirs.shortage != 0)) {
      parts_->calls.erase(peer);
      ranks_[peer].is_given_up = true;
      const std::string cause = shortage != 0 ? describe_own_shortage(shortage)
                                              : describe_peers_shortage(theirs.shortage);
      host_->lose(peer, {false, cause, false, true});
      return refuse(talk, shortage);
    }
    talk.send(connect_reply{word, {}});
    if (word != answer::accepted) return;
    add_link(peer, talk.take_connection());
    host_->called_by(peer);
    if (parts_->calls.erase(peer) != 0) host_->connected(peer, {});
  }

  void refuse(handshake& talk, int shortage) {
    if (shortage != 0)
      host_->warn_once("a peer is turned away: " + std::generic_category().message(shortage));
    connect_reply refusal{answer::refused, {}};
    refusal.shortage = shortage;
    talk.send(refusal);
    parts_->context.connections_rejected.add();
  }

  void receive_inquirer(handshake& talk, bool wants_stacks) {
    talk.send(connect_reply{answer::accepted, {}});
    const auto tool = std::make_shared<connection>(talk.take_connection());
    host_->inquired({wants_stacks, [tool](std::string_view text) { answer_inquiry(*tool, text); }});
  }

  /// When both sides have sent their requests at once, the lower name's connection is the link.
  answer answer_for(peer_id peer, const connect_request& theirs) const {
    if (!is_rank(peer) || peer == self_ || record_of(peer).is_given_up) return answer::refused;
    const auto ours = parts_->calls.find(peer);
    const bool ours_wins = ours != parts_->calls.end() && ours->second.has_requested() &&
                           host_->name_of(self_) < host_->name_of(peer);
    const bool has_link = parts_->links.has(peer) && !parts_->links.is_pausing(peer);
    return ours_wins || has_link || is_outdated(peer, theirs) ? answer::use_ours : answer::accepted;
  }

  void receive_client(const std::shared_ptr<service>& listener, handshake& talk,
                      const connect_request& theirs) {
    if (!memory::has_address_space(least_free_address_bytes)) return refuse(talk, ENOMEM);
    const std::string_view wish =
        memory::has_descriptors(descriptors_for_moving) ? theirs.introduction() : "";
    const std::optional<ip_address> where = ip_address::of_peer(talk.fd());
    const std::optional<admission> client =
        host_->admit(listener, wish, {talk.peer_name(), where ? where->text() : ""});
    if (!client) return talk.send(connect_reply{answer::refused, {}});
    connect_reply welcome{answer::accepted, client->introduction};
    welcome.max_message_bytes = listener->max_message_bytes;
    try {
      talk.send(welcome);
    } catch (const handshake_failure& failure) {
      host_->lose(client->peer, {false, failure.what()});
      throw;
    }
    if (client->introduction.empty()) parts_->links.add(client->peer, talk.take_connection());
    host_->connected(client->peer, client->introduction.empty() ? "" : wish);
  }

  const options options_;
  const peer_id self_;
  const std::size_t job_size_;
  const std::vector<std::shared_ptr<service>> job_listeners_;
  host* host_ = nullptr;
  std::optional<counters> counters_;
  std::map<peer_id, rank_record> ranks_;
  std::map<peer_id, std::shared_ptr<service>> callers_; ///< By the service that each is calling.
  std::set<peer_id> to_redial_;
  std::unique_ptr<components> parts_;
};

} // namespace

listener_set open_listeners(const options& settings, reach who) {
  if (who == reach::nobody) return {{}, rank_address::no_port};
  context_for_keys(); // Fail now, and not at the first send.
  const secret_key secret = secret_key::random();
  listener_set made{{}, secret.hex()};
  std::string failure = "HERALD_TCP_INTERFACES names no interface that is up and has an address";
  for (const ip_address& each : settings.interfaces.addresses(who == reach::this_host)) {
    if (made.listeners.size() == settings.max_addresses) break;
    try {
      auto listener = std::make_shared<service>();
      listener->proof.secret = secret;
      listener->listener = listen_at(each, settings.ports);
      made.address += "," + ip_address::of(listener->listener.get()).text();
      made.listeners.push_back(std::move(listener));
    } catch (const std::system_error& cause) {
      failure = cause.what();
    }
  }
  if (made.listeners.empty()) throw std::runtime_error(failure);
  return made;
}

std::unique_ptr<transport> make_transport(const options& settings, peer_id self,
                                          std::size_t job_size, reach who,
                                          transport_info& description) {
  listener_set opened = open_listeners(settings, who);
  for (const auto& each : opened.listeners) each->for_ranks = true;
  description = {.name = "tcp", .address = opened.address, .takes_clients = true};
  return std::make_unique<tcp_transport>(settings, self, job_size, std::move(opened.listeners));
}

} // namespace herald::transport::tcp
