#pragma once

#include <deque>
#include <map>

#include "actors/channel/protocol.hpp"
#include "actors/operations/communicator_table.hpp"
#include "actors/protocols/recovery/messages.hpp"

namespace herald::actors {

/// The actor that tells of a communicator's end: of its revocation to its members, and of its going
/// to this runtime's other actors.
///
/// A member that hears of a revocation tells those at each power of two further round the
/// communicator, so all hear in a logarithm of steps. Only the next member is relied on to go on.
/// If that is lost or does not know the members, the one after it takes its place. So the news gets
/// past any number that have died, or have freed the communicator, or are yet to make it.
class revocation_actor final : public protocol {
public:
  /// The number is a context, and the value is 1 if the sender knows its members. One that has
  /// failed to make it does not, and so relies on nobody.
  enum class type : std::uint8_t {
    revoked = frame::message_types,
    pass_on,     ///< The same, to the member that is relied on.
    cannot_pass, ///< Answers that, or else nothing does.
  };

  revocation_actor(const protocol_setup& setup, const recovery_ports& ports,
                   const request_handlers& requests, communicator_table& communicators);

  using protocol::handle;
  [[gnu::noinline]] void handle(const revoke_context& message);

private:
  struct spreading {
    communicator_table::circle members;
    int relied_on = 0; ///< Its distance from this member.
  };

  void on_frame(link& from, const frame::header& header, frame::bytes payload) override;
  void on_peer_lost(const peer_lost& news, link* with) override;
  void resume() override;

  void revoke(std::uint64_t context);
  void spread(std::uint64_t context);
  void rely_on_next(std::uint64_t context, spreading& news);
  bool tell(type what, std::uint64_t context, const spreading& news, int distance);
  void retire(std::uint64_t context);

  const recovery_ports& ports_;
  const request_handlers& requests_;
  communicator_table& communicators_;
  std::map<std::uint64_t, spreading> spreading_;
  std::deque<std::uint64_t> retired_; ///< Those of them that have gone here.
};

} // namespace herald::actors
