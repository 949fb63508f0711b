#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "memory/counters/counter.hpp"
#include "memory/layout/buffer.hpp"
#include "memory/os/descriptor.hpp"
#include "memory/registration/registration_cache.hpp"
#include "memory/registration/remote_key.hpp"
#include "transport/peer.hpp"
#include "transport/service.hpp"

namespace herald::transport {

/// What the layer above puts before each frame's payload. Transports do not look inside.
using frame_header = std::array<std::uint64_t, 3>;

/// Word by word, for the reason that `buffer::assign` gives.
inline void assign(frame_header& to, const frame_header& from) {
  to = {from[0], from[1], from[2]};
}

/// A frame that has come, where it lies.
struct frame_view {
  const frame_header* header;
  const std::byte* payload;
  std::size_t bytes;
};

/// A payload of up to this size is never split between frames.
inline constexpr std::size_t whole_payload_bytes = 32;

/// Says whether the sender will wait for the peer to act on a frame. A peer that is busy outside
/// Herald is woken for urgent frames only.
enum class urgency : std::uint8_t {
  relaxed,
  urgent,
  more_follow, ///< Relaxed, and the sender is about to send more and then to poll.
};

/// Who is asleep while a transport is armed, and so has to be woken when a frame comes.
enum class audience : std::uint8_t {
  nobody,
  runtime, ///< A thread of the runtime's or a caller, on the watched descriptors.
  loops,   ///< Only the user's event loops, on the host's `loop_bell`.
};

/// The answer to a post: either the frame is on its way with `bytes` of the payload, or there is
/// no room now and the caller should retry.
struct post_result {
  bool done = false;
  std::size_t bytes = 0;
};

/// A copy between this process's memory and some that a peer has granted.
struct remote_copy {
  enum class direction : bool { read, write };

  direction way;
  bool in_order; ///< It takes effect after the earlier ones to this peer that say so too.
  memory::buffer local;
  memory::remote_address remote;
  void* ticket; ///< For `copied`.
};

/// A client that a service has let in.
struct admission {
  peer_id peer;
  std::string introduction; ///< Our address on a faster transport, if one reaches the client.
};

/// The question of a tool on another host.
struct tool_inquiry {
  bool wants_stacks = false;

  /// Sends the one answer. It blocks, and any thread may call it.
  std::function<void(std::string_view)> reply;
};

/// The callbacks of a transport's owner. The transport calls them only from within one of its own
/// operations.
class host {
public:
  /// Offers one frame, whose payload is valid during the call. A refused frame is offered again.
  virtual bool deliver(peer_id from, const frame_header& header,
                       std::span<const std::byte> payload) = 0;

  /// Offers several frames of up to `whole_payload_bytes` at once, which is cheaper.
  /// All are taken, or none: then `deliver` them.
  virtual bool deliver_burst(peer_id /*from*/, std::span<const frame_view> /*frames*/) {
    return false;
  }

  /// Where the payload that continues a frame of this header will go, if that is known. The
  /// transport may put it there, and then `deliver` it from there.
  virtual std::span<std::byte> destination(peer_id from, const frame_header& header) = 0;

  /// Reports that the transport has let go of an accepted copy's memory. One that has not been
  /// completed may have been done in part.
  virtual void copied(void* ticket, bool completed) = 0;

  /// Reports that frames can be posted to a peer. Or, with the peer's introduction as `better_way`,
  /// that this transport has left it to another.
  virtual void connected(peer_id peer, std::string_view better_way) = 0;

  /// Reports that this transport cannot reach a peer after all, though nothing is wrong with that
  /// peer. No frame has passed or will, and the peer's host hears the same.
  virtual void declined(peer_id peer, std::string_view cause) = 0;

  /// Reports that a peer has made a link to this runtime.
  virtual void called_by(peer_id peer) = 0;

  /// Gives an id to a client that has proved the key, unless the service takes no more.
  virtual std::optional<admission> admit(const std::shared_ptr<service>& listener,
                                         std::string_view introduction, client_identity who) = 0;

  /// Reports that a tool, which has proved the key, asks about the job.
  virtual void inquired(tool_inquiry question) = 0;

  /// True for a rank of the job, and for a client or a peer of another job that has an id.
  virtual bool knows(peer_id peer) const = 0;

  /// Of a rank of any job. Until a peer of another job has been dialled, this job's name may be 0.
  virtual global_name name_of(peer_id peer) const = 0;

  /// Gives the id of a peer of another job that calls, which may be before anybody has introduced
  /// it. Until then, `address` is what `connect` gets for it.
  virtual peer_id recognize(global_name caller, std::string_view address) = 0;

  /// True if the link may be closed while it is idle, and be made again when it is next needed.
  virtual bool may_close_link_to(peer_id /*peer*/) const { return false; }

  /// Reports that a link has ended, after every frame that came over it.
  virtual void lose(peer_id peer, const departure& how) = 0;

  /// Tells the user of trouble, though no operation here need fail. Only the first call counts.
  virtual void warn_once(std::string_view /*cause*/) {}

  /// Asks for `on_readable(fd)` if `fd` is readable now, and each time that more comes.
  virtual void watch(int fd) = 0;
  virtual void unwatch(int fd) = 0;

  /// Says whether a watched descriptor's having room to write counts too.
  virtual void watch_for_room(int /*fd*/, bool /*wanted*/) {}

  /// Asks for a `poll` soon, though no thread may be spinning.
  virtual void request_poll() = 0;

  /// Says whether spinning threads should call `poll`. Until then, `transport_info::polled`
  /// decides.
  virtual void set_polled(bool polled) = 0;

  /// Says whether there are frames that only the next `poll`, or the transport's timer, will send.
  virtual void set_holding(bool holding) = 0;

  /// Adds a counter to the runtime's page.
  virtual memory::counter count(const memory::metric& what) = 0;

  /// An eventfd that wakes the user's event loops, and no thread of the runtime's.
  virtual const memory::descriptor& loop_bell() const = 0;

  /// The file behind the runtime's shared heap, for ranks on this host to map. It may be null.
  virtual const memory::descriptor* heap_file() const { return nullptr; }

  /// Where the runtime's memory may stay registered. It outlasts the transport.
  virtual memory::registration_cache& registrations() = 0;

protected:
  ~host() = default;
};

/// Moves frames between runtimes, reliably and in order for each pair.
///
/// A transport is plain mechanism. One thread at a time calls it, and no call blocks.
class transport {
public:
  virtual ~transport() = default;

  /// Gives the transport its owner. Comes before all else.
  virtual void open(host& owner) = 0;

  /// Makes the way to a peer. The answer is `connected`, `declined` or `lose`.
  virtual void connect(peer_id peer, std::string_view address) = 0;

  /// For a transport that takes clients: serves a listener, or calls `server` as `connect` would.
  virtual void open_service(const std::shared_ptr<service>& /*side*/, peer_id /*server*/,
                            std::string_view /*introduction*/) {}

  /// Forgets a peer at once, with no `lose`. The peer still gets what was posted, and then hears of
  /// an orderly end.
  virtual void disconnect(peer_id peer) = 0;

  /// The same, but a rank is waited for, as `owes_ranks` tells.
  virtual void close_link(peer_id peer) { disconnect(peer); }

  /// Closes what lies under a link, if the transport can make it again when it is next needed.
  virtual void pause_link(peer_id /*peer*/) {}

  /// Closes all links, and takes no more. Returns true once the transport can be destroyed with
  /// nothing lost; until then it is called again after each poll.
  virtual bool close() { return true; }

  /// While it closes: true if destroying it would lose frames that a living rank can still read.
  virtual bool owes_ranks() const { return false; }

  /// Sends one frame, with as much of `payload` from `offset` on as suits the transport.
  virtual post_result post(peer_id to, const frame_header& header, const memory::buffer& payload,
                           std::size_t offset, urgency level) = 0;

  /// Copies from a connected peer's memory without its help. Returns false if that is refused.
  /// `address` may be a token of its shared heap. The copy is a part of one of `whole_bytes`.
  virtual bool read(peer_id from, std::uint64_t address, std::span<std::byte> into,
                    std::size_t whole_bytes) = 0;

  /// Has an adapter do a copy that is not empty. Returns true if that is accepted, and then
  /// `copied` follows in any case, even after `disconnect`.
  virtual bool start_copy(peer_id /*with*/, const remote_copy& /*work*/) { return false; }

  /// Delivers a bounded number of frames, and returns how many.
  virtual std::size_t poll() = 0;

  /// Says that the next poll's caller has time for a system call, which that must then not put off.
  virtual void hasten_poll() {}

  /// Handles a watched descriptor, perhaps spuriously. Asks for polls until it has delivered the
  /// frames that were waiting when the peer woke it, but no more: a flood must not keep a caller
  /// from its own work.
  virtual void on_readable(int fd) = 0;

  /// Wakes each peer that has not yet read an urgent frame. With `for_room`, it also wakes each
  /// peer whose full queue blocks a post.
  virtual void wake_peers(bool for_room) = 0;

  /// While armed, a new frame or new room makes a watched descriptor readable, once for each
  /// `arm`. For `loops`, a frame may ring their bell instead. `nobody` disarms. The caller polls
  /// and retries its posts after arming, to find what came before.
  virtual void arm(audience waiting) = 0;
};

/// How a transport presents itself to the connection manager.
struct transport_info {
  std::string name;

  /// What peers pass to `connect`. Printable, with no space or semicolon.
  /// It may hold a key, so it is never shown.
  std::string address;

  std::string scope{}; ///< If set, it reaches only runtimes whose scope is the same.
  bool polled = false; ///< Spinners must poll it from the start.
  bool self_only = false;
  bool connects_unasked = false; ///< It is `connected` before the peer's process has answered.
  bool takes_clients = false;
  bool posts_while_delivering = false; ///< Its host may call `post` from within a delivery.

  /// Set if clients move over to it where it reaches them. It gives the address for one client, at
  /// which that cannot pass for anybody else.
  std::function<std::string(peer_id client)> address_for_client{};

  /// Set if peers can `start_copy`, and then it makes the grants for that.
  std::shared_ptr<memory::registrar> registrar{};
};

} // namespace herald::transport
