#pragma once

#include <cstring>
#include <deque>
#include <map>
#include <stdexcept>
#include <variant>
#include <vector>

#include "transport/bootstrap/bootstrap.hpp"
#include "transport/tcp/options.hpp"
#include "transport/transport.hpp"

namespace herald::transport {

/// The peer has said something that ends its link.
struct broken_protocol : std::logic_error {
  using logic_error::logic_error;
};

inline void expect(bool holds) {
  if (!holds) throw broken_protocol("it broke the protocol of the control link");
}

/// The TCP connections over which a fabric's links are agreed. They are those of a tcp transport of
/// its own, so a peer proves the key before the fabric knows of it. They also tell of a peer's end,
/// which an idle fabric does not.
///
/// What happens on them is queued, so that nothing calls that transport from within itself.
class control_links final : private host {
public:
  struct opened {};

  using values_of_message = std::array<std::uint64_t, 2>;

  /// The kind of message that `tell_cause` sends. The others are the fabric's to number.
  static constexpr std::uint8_t cause_message = 0;
  static constexpr std::size_t max_cause_bytes = 512;

  /// A payload of more than `whole_payload_bytes` may come in several of these.
  struct received {
    template <class Fields>
    Fields fields() const {
      Fields found{};
      expect(payload.size() == sizeof found);
      std::memcpy(&found, payload.data(), sizeof found);
      return found;
    }

    std::uint8_t kind;
    values_of_message values;
    std::string payload;
  };

  using news = std::variant<opened, received, departure>;

  struct event {
    peer_id peer;
    news what;
  };

  /// Throws `std::runtime_error` if it cannot listen.
  control_links(tcp::options settings, const job_place& place);
  control_links(const control_links&) = delete;
  control_links& operator=(const control_links&) = delete;
  ~control_links() = default;

  /// For a transport that reaches the peers which are on the same kind of `fabric`.
  transport_info describe(std::string name, std::string_view fabric) const;

  void open(host& owner);
  host& owner() const { return *owner_; }
  void dial(peer_id peer, std::string_view address) { tcp_->connect(peer, address); }

  /// For a peer that has called: where to call it back, if its connection has been paused.
  void remember(peer_id peer, std::string_view address);

  /// Closes a connection until either side has something to say.
  void pause(peer_id peer) { tcp_->pause_link(peer); }

  /// What the connection does not take at once waits here, and it is then `backed_up`.
  void say(peer_id to, std::uint8_t kind, const values_of_message& values = {},
           std::span<const std::byte> payload = {});
  bool is_backed_up(peer_id peer) const { return unsent_.contains(peer); }
  void tell_cause(peer_id to, std::string_view cause);

  void hang_up(peer_id peer, bool is_owed = false);
  bool owes_ranks() const { return tcp_->owes_ranks(); }
  bool close() { return tcp_->close(); }
  void on_readable(int fd) { tcp_->on_readable(fd); }

  /// Spinners never look at the sockets: the runtime's epoll set always does.
  bool wants_poll() const { return wants_poll_; }
  void poll();

  std::optional<event> next_event();

private:
  struct message {
    frame_header header;
    std::vector<std::byte> payload;
    std::size_t sent_bytes = 0;
  };

  bool send(peer_id to, std::deque<message>& line);
  void call_back(peer_id peer);
  void note(event next);

  bool deliver(peer_id from, const frame_header& header,
               std::span<const std::byte> payload) override;
  void connected(peer_id peer, std::string_view /*better_way*/) override { note({peer, opened{}}); }
  void called_by(peer_id peer) override { note({peer, opened{}}); }
  void lose(peer_id peer, const departure& how) override { note({peer, how}); }
  void request_poll() override;

  // These have no use here.
  std::span<std::byte> destination(peer_id /*from*/, const frame_header& /*header*/) override {
    return {};
  }
  void declined(peer_id /*peer*/, std::string_view /*cause*/) override {}
  void copied(void* /*ticket*/, bool /*completed*/) override {}
  std::optional<admission> admit(const std::shared_ptr<service>& /*listener*/,
                                 std::string_view /*introduction*/,
                                 client_identity /*who*/) override {
    return std::nullopt;
  }
  void set_polled(bool /*polled*/) override {}
  void set_holding(bool /*holding*/) override {}

  // These are the owner's.
  void inquired(tool_inquiry question) override { owner_->inquired(std::move(question)); }
  bool knows(peer_id peer) const override { return owner_->knows(peer); }
  global_name name_of(peer_id peer) const override { return owner_->name_of(peer); }
  peer_id recognize(global_name caller, std::string_view address) override {
    return owner_->recognize(caller, address);
  }
  void watch(int fd) override { owner_->watch(fd); }
  void unwatch(int fd) override { owner_->unwatch(fd); }
  void watch_for_room(int fd, bool wanted) override { owner_->watch_for_room(fd, wanted); }
  memory::counter count(const memory::metric& what) override { return owner_->count(what); }
  const memory::descriptor& loop_bell() const override { return owner_->loop_bell(); }
  memory::registration_cache& registrations() override { return owner_->registrations(); }

  host* owner_ = nullptr;
  transport_info of_tcp_;
  std::unique_ptr<transport> tcp_;
  std::map<peer_id, std::string> remembered_;
  std::deque<event> events_;
  std::map<peer_id, std::deque<message>> unsent_;
  bool wants_poll_ = false;
};

} // namespace herald::transport
