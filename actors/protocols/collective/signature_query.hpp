#pragma once

// Ranks whose calls differ may each wait for a message that never comes. So one that has waited
// long sends its signature to those that it waits for. They answer once they know that it waits in
// vain: their own call differs, or they have finished it.
//
// Queries and answers are frames of the request handler. So an answer follows all messages of the
// collective that it is about, and a transfer that is still unmatched then will never be matched.

#include <deque>

#include "actors/protocols/collective/mismatch.hpp"
#include "actors/protocols/matching/extension.hpp"

namespace herald::actors {

/// Between the collective actor and a request handler, in both directions. Only ever lent.
struct signature_query {
  enum class step : std::uint8_t {
    ask,
    answer,
    abandon, ///< Ends this rank's own transfers of a collective that has failed.
  };

  /// What travels besides the context and the serial.
  struct fields {
    collective_signature signature;
    mismatch::evidence found; ///< Of an answer.
    std::uint8_t is_size_binding;
    std::uint8_t starts_in_any_order;
    std::array<std::uint8_t, 5> unused{};
  };

  step what;
  peer_id peer;
  std::uint64_t context; ///< The communicator's.
  std::uint64_t serial;
  fields said;
};

/// Queries that are too large for mail, until their actor's turn can be had.
class query_outbox {
public:
  explicit query_outbox(actor& owner) : owner_(owner) {}

  void send(const port<signature_query>& to, const signature_query& query) {
    waiting_.emplace_back(&to, query);
    owner_.schedule();
  }

  /// For the owner's `resume`.
  void deliver() {
    for (; !waiting_.empty(); waiting_.pop_front()) {
      const auto& [to, query] = waiting_.front();
      if (!owner_.try_lend(*to, query)) return to->target().call_back(owner_);
    }
  }

private:
  actor& owner_;
  std::deque<std::pair<const port<signature_query>*, signature_query>> waiting_;
};

/// The request handler's side: it carries queries, and ends the transfers that answers doom. Such a
/// transfer has `outcome::other_call`, and `mismatch_in` reads the rest.
class query_filter final : public extension {
public:
  query_filter(const host& handler, const port<signature_query>& collectives)
      : extension(handler), collectives_(collectives), outbox_(handler.owner) {}

  void handle(const signature_query& message);

  static mismatch mismatch_in(const operation& doomed);

private:
  /// After those of `collective_abort`.
  enum class type : std::uint8_t {
    query = static_cast<std::uint8_t>(wire::type::first_extension) + 2,
    answer,
  };

  bool on_frame(link& from, const frame::header& header, frame::bytes payload) override;
  void resume() override { outbox_.deliver(); }
  void end_transfers(const signature_query& cause);

  const port<signature_query>& collectives_;
  query_outbox outbox_;
};

} // namespace herald::actors
