#pragma once

#include "transport/verbs/endpoint.hpp"
#include "transport/verbs/transport_context.hpp"

namespace herald::transport::verbs {

/// One of a link's slots for an endpoint, and the attempts to fill it.
///
/// Either side begins an attempt with its `numbers`, and the other answers with its own. Each says
/// `connected` once it has the other's. On hearing that it probes, since being on one kind of
/// fabric does not mean that a packet gets through, and says `ready` when the probe has been
/// answered.
///
/// Either may end the attempt at any time. Each then says `dropped` once, after it has delivered
/// what its endpoint has received, and ignores the slot's other messages until it has heard the
/// same. So no message of one attempt is taken for one of the next.
class connection {
public:
  connection(transport_context& context, peer_id peer, unsigned slot)
      : context_(context), peer_(peer), slot_(slot) {}

  /// It is null between attempts, and may be null in one that is being dropped.
  endpoint* end() const { return end_.get(); }

  bool is_vacant() const { return stage_ == stage::vacant; }
  bool is_forming() const { return stage_ > stage::vacant && stage_ < stage::ready; }
  bool is_probing() const { return stage_ == stage::probing; }
  bool is_ready() const { return stage_ == stage::ready && end_->fault().empty(); }
  bool is_ready_on_both_sides() const { return is_ready() && peer_is_ready_; }
  bool is_draining() const { return stage_ == stage::draining; }
  bool is_ending() const { return stage_ >= stage::draining; }

  /// Both sides have dropped it, so `vacate` is due.
  bool is_over() const { return stage_ == stage::dropped && peers_last_words_; }

  /// True if the probe has had no answer in this time. Otherwise it sets the timer for then.
  bool has_probed_for(clock::duration time);

  /// The attempts in a row that have failed, or have not lasted long.
  unsigned failures() const { return failures_; }

  /// After failures an attempt waits, longer each time.
  clock::time_point retry_at() const { return retry_at_; }

  // For one that is ending.
  const std::string& cause() const { return cause_; }
  const last_words& peers_last_words() const { return *peers_last_words_; }
  const last_words& own_last_words() const { return own_last_words_; }

  /// For one that is over. Both sides find the same.
  bool is_rail_to_blame() const {
    return (own_last_words_.blames_rail | peers_last_words_->blames_rail) != 0;
  }

  void offer(std::unique_ptr<endpoint> made, const port_address& to);

  /// Takes a message for this slot. Throws `std::runtime_error` if it is out of place.
  void hear(const control_links::received& news, const std::string& peers_cause);

  /// Has no effect on one that is ending. With no cause, nothing is wrong.
  void drop(std::string cause);

  /// Does what completions and failures have made due.
  void advance(bool is_link_in_use, wish next = wish::no_datagrams);

  void vacate();

  /// For the end of the link, of which the peer hears in another way.
  void discard() {
    end_.reset();
    stage_ = stage::vacant;
  }

private:
  enum class stage : std::uint8_t { vacant, offered, connected, probing, ready, draining, dropped };

  void connect(const pair_numbers& theirs);
  bool has_come(clock::time_point time) const;
  bool has_drained();

  transport_context& context_;
  const peer_id peer_;
  const unsigned slot_;
  stage stage_ = stage::vacant;
  std::unique_ptr<endpoint> end_;
  port_address to_{};
  bool peer_is_ready_ = false;
  bool was_ready_ = false;
  clock::time_point probed_at_;
  std::optional<std::uint64_t> emptied_when_due_;
  clock::time_point halted_at_;
  std::optional<std::uint64_t> drained_at_; ///< A `rail::horizon`.
  last_words own_last_words_{};
  std::optional<last_words> peers_last_words_;
  std::string cause_;
  unsigned failures_ = 0;
  clock::time_point retry_at_;
};

} // namespace herald::transport::verbs
