#pragma once

#include <map>
#include <memory>
#include <vector>

#include "actors/network/connection_manager/peer_table.hpp"
#include "actors/network/network.hpp"
#include "actors/network/transport_actor/deferred_frames.hpp"
#include "actors/network/watch_set.hpp"
#include "memory/shared/shared_heap.hpp"
#include "transport/peer_map.hpp"

namespace herald::actors {

/// The actor that owns one transport, and goes by its name: with shared memory it is the shm
/// actor. It keeps each peer's send queue, cuts payloads into as many frames as they need, and
/// hands each frame that comes to the protocol that it names.
class transport_actor final : public actor, private transport::host {
public:
  using control = control_messages<dial_peer, open_service, hang_up, forget_peer, close_links>;

  struct surroundings {
    const network& net;
    const watch_set& watches;
    peer_table& peers;
    memory::shared_heap& heap;
  };

  /// `index` is its place among the network's transports.
  transport_actor(kernel& shared, const surroundings& around, unsigned index,
                  const transport::transport_info& info,
                  std::unique_ptr<transport::transport> mechanism);

  void handle(const try_frame& message);
  void handle_within_delivery(const try_frame& message);
  void handle(const post_frame& message);
  void handle(const poll_links& message) {
    if (message.has_time) [[unlikely]]
      transport_->hasten_poll();
    const std::size_t work = advance();
    if (work != 0) count_lent();
    *message.work += work;
  }
  void handle(const wake_up_peers& message) { transport_->wake_peers(message.for_room); }
  void handle(const descriptor_readable& message) { transport_->on_readable(message.fd); }
  void receive(const dial_peer& message);
  void receive(const open_service& message);
  void receive(const hang_up& message);
  void receive(const forget_peer& message);
  void receive(const close_links& message);

  void on_stop() noexcept override { transport_.reset(); }

private:
  struct send_queue {
    chain<outgoing>& operator[](lane way) { return lanes[static_cast<std::size_t>(way)]; }

    std::array<chain<outgoing>, 3> lanes;
    std::size_t length = 0;
    bool bulk_first = false;
    bool lost = false;
  };

  void resume() override;
  std::size_t advance();
  [[gnu::noinline]] std::size_t advance(send_queue& queue, lane way);
  bool write(outgoing& frame, std::size_t& work);
  bool pull(outgoing& frame, std::size_t& work);
  [[gnu::noinline]] void enqueue(outgoing& frame);
  bool start_copy(outgoing& frame);
  void finish(send_queue& queue, outgoing& frame);
  void note_unfinished() { set_unfinished(!backlog_.empty() || copies_out_ != 0); }
  void report(const peer_failure& failure);
  void give_back(outgoing& frame) { send(net_.frames[frame.sender].returned, {&frame}); }
  template <class Message>
  bool try_delivering(const port<Message>& to, const Message& message);
  [[gnu::noinline]] bool defer(const frame_arrived& frame);
  [[gnu::noinline]] std::size_t deliver_deferred();
  void announce_endings();
  transport::audience waiting_audience() const;
  void mark(std::atomic<actor_set>& set, bool member) const;

  [[gnu::flatten]] bool deliver(peer_id from, const transport::frame_header& header,
                                std::span<const std::byte> payload) override;
  bool deliver_burst(peer_id from, std::span<const transport::frame_view> frames) override;
  std::span<std::byte> destination(peer_id from, const transport::frame_header& header) override;
  void copied(void* ticket, bool completed) override;
  void connected(peer_id peer, std::string_view better_way) override {
    net_.connections.ready({peer, std::string(better_way)});
  }
  void declined(peer_id peer, std::string_view cause) override {
    net_.connections.declined({peer, static_cast<int>(index_), std::string(cause)});
  }
  void called_by(peer_id peer) override {
    net_.connections.called({peer, static_cast<int>(index_)});
  }
  std::optional<transport::admission> admit(const std::shared_ptr<transport::service>& listener,
                                            std::string_view introduction,
                                            transport::client_identity who) override;
  void inquired(transport::tool_inquiry question) override { net_.inquire({std::move(question)}); }
  bool knows(peer_id peer) const override;
  transport::global_name name_of(peer_id peer) const override {
    return peers_.global_name_of(peer);
  }
  bool may_close_link_to(peer_id peer) const override { return peers_.may_close_link_to(peer); }
  peer_id recognize(transport::global_name caller, std::string_view address) override;
  void lose(peer_id peer, const transport::departure& how) override;
  void set_polled(bool polled) override { mark(shared().polled, polled); }
  void set_holding(bool holding) override { mark(shared().holding, holding); }
  memory::counter count(const memory::metric& what) override { return add_counter(what); }
  void warn_once(std::string_view cause) override;
  void watch(int fd) override { watches_.add(index_, fd); }
  void unwatch(int fd) override { watches_.remove(fd); }
  void watch_for_room(int fd, bool wanted) override { watches_.report_room(index_, fd, wanted); }
  void request_poll() override { schedule(); }
  const memory::descriptor& loop_bell() const override { return watches_.loop_bell(); }
  const memory::descriptor* heap_file() const override { return &heap_.file(); }
  memory::registration_cache& registrations() override { return heap_.registrations(); }

  const network& net_;
  const watch_set& watches_;
  peer_table& peers_;
  memory::shared_heap& heap_;
  const unsigned index_;
  const bool self_only_; ///< Then nobody polls it, and nothing can wake it.
  const bool posts_while_delivering_;
  std::atomic<std::uintptr_t> deliverer_{0}; ///< The thread that is in a delivery. Any may read it.
  bool closing_ = false;
  bool has_warned_ = false;
  transport::audience armed_for_ = transport::audience::nobody;
  std::unique_ptr<transport::transport> transport_;
  transport::peer_map<send_queue> queues_;
  std::vector<send_queue*> backlog_; ///< The queues that are not empty.
  std::size_t copies_out_ = 0;       ///< Those that the transport has accepted.

  // These sets have a bit for each protocol.
  std::uint32_t refusing_ = 0;  ///< Those that have refused the latest frame for them.
  std::uint32_t deferring_ = 0; ///< Those with deferred frames.
  std::map<protocol_id, deferred_frames> deferred_;
  std::vector<peer_failure> endings_; ///< Links that have ended, but have deferred frames.

  memory::counter bytes_pulled_;
  memory::counter bytes_pushed_;
  memory::counter posts_queued_;
};

} // namespace herald::actors
