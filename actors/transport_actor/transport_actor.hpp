#pragma once

#include <memory>
#include <vector>

#include "actors/directory.hpp"
#include "actors/progress_engine/watch_set.hpp"

namespace herald::actors {

/// The actor that owns one transport, and goes by its name: with shared memory it is the shm
/// actor. It keeps each peer's send queue, and cuts payloads into as many frames as they need.
class transport_actor final : public actor, private transport::host {
public:
  using letters = letter_list<dial_peer, open_service, hang_up, forget_peer, close_links>;

  /// `index` is its place in the directory's transports.
  transport_actor(board& notices, const directory& actors, const watch_set& watches, unsigned index,
                  const transport::offer& offer, std::unique_ptr<transport::transport> mechanism);

  void handle(const try_frame& message);
  void handle(const post_frame& message);
  void handle(const poll_links& message) {
    const std::size_t work = advance();
    if (work != 0) count_lent();
    *message.work += work;
  }
  void handle(const chase_peers& message) { transport_->chase(message.for_room); }
  void handle(const descriptor_readable& message) { transport_->on_readable(message.fd); }
  void receive(const dial_peer& letter);
  void receive(const open_service& letter);
  void receive(const hang_up& letter);
  void receive(const forget_peer& letter);
  void receive(const close_links& letter);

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
  void mark(std::atomic<actor_set>& set, bool member) const;

  [[gnu::flatten]] bool deliver(peer_id from, const transport::frame_header& header,
                                std::span<const std::byte> payload) override;
  bool deliver_burst(peer_id from, std::span<const transport::frame_view> frames) override {
    return try_lend(actors_.requests.burst, {from, frames});
  }
  std::span<std::byte> destination(peer_id from, const transport::frame_header& header) override;
  void copied(void* ticket, bool completed) override;
  void connected(peer_id peer, std::string_view better_way) override {
    actors_.connections.ready({peer, std::string(better_way)});
  }
  void declined(peer_id peer, std::string_view cause) override {
    actors_.connections.declined({peer, static_cast<int>(index_), std::string(cause)});
  }
  void called_by(peer_id peer) override {
    actors_.connections.called({peer, static_cast<int>(index_)});
  }
  std::optional<transport::admission> admit(const std::shared_ptr<transport::service>& door,
                                            std::string_view introduction) override;
  void inquired(transport::reply_path reply) override { actors_.metrics.ask({std::move(reply)}); }
  bool knows(peer_id peer) const override;
  transport::global_name name_of(peer_id peer) const override {
    return notices().guests.global_name_of(peer);
  }
  peer_id recognize(transport::global_name caller, std::string_view address) override;
  void lose(peer_id peer, const transport::departure& how) override;
  void set_polled(bool polled) override { mark(notices().polled, polled); }
  void set_holding(bool holding) override { mark(notices().holding, holding); }
  memory::counter count(const memory::metric& what) override { return add_counter(what); }
  void warn_of_shortage(std::string_view cause) override;
  void watch(int fd) override { watches_.add(index_, fd); }
  void unwatch(int fd) override { watches_.remove(fd); }
  void request_poll() override { schedule(); }
  const memory::descriptor& loop_bell() const override { return watches_.loop_bell(); }
  memory::registration_cache& registrations() override { return notices().heap->registrations(); }

  const directory& actors_;
  const watch_set& watches_;
  const unsigned index_;
  const bool self_only_; ///< Then nobody polls it, and nothing can wake it.
  bool closing_ = false;
  bool has_warned_ = false;
  transport::audience armed_for_ = transport::audience::nobody;
  std::unique_ptr<transport::transport> transport_;
  transport::peer_table<send_queue> queues_;
  std::vector<send_queue*> backlog_; ///< The queues that are not empty.
  std::size_t copies_out_ = 0;       ///< Those that the transport has accepted.
  memory::counter bytes_pulled_;
  memory::counter bytes_pushed_;
  memory::counter posts_queued_;
};

} // namespace herald::actors
