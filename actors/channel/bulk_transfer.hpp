#pragma once

#include <functional>
#include <map>

#include <boost/unordered/unordered_flat_map.hpp>

#include "actors/channel/channel.hpp"
#include "actors/channel/options.hpp"
#include "memory/shared/shared_heap.hpp"

namespace herald::actors {

/// What the source of a bulk transfer says of its data. A protocol carries it in a frame of its
/// own, which is its request to send.
struct remote_buffer {
  std::uint64_t size;
  memory::remote_address place; ///< Nowhere unless the data is one block.
};

/// Moves large data straight between two operations' buffers, for any protocol. The source exposes
/// its data under a number, and the sink chooses the way when it is ready:
///
///  - **Stream.** The source copies it into the link while the sink copies it out. Both work, so
///    this is the fastest, and it suits any layout.
///  - **Pull.** The sink copies it alone: through a mapping of the source's shared heap, by its
///    network adapter, or by cross-memory attach. The last pays only on a crowded host when every
///    rank is sending, since a stream needs a thread switch at each turn.
///  - **Push.** The source's adapter writes it, a piece at a time, if the source could not register
///    its buffer or would take long over that.
///
/// Whatever fails, a stream is left.
class bulk_transfer {
public:
  struct setup {
    large_path path;
    peer_id self;
    bool crowded; ///< More ranks than processors on this host.
    const memory::shared_heap& heap;
  };

  bulk_transfer(channel& frames, notifier& completions, const setup& how)
      : channel_(frames), completions_(completions), setup_(how) {}

  // The source's side. An operation is known by its peer and its `number`.

  /// Takes over one of the operation's holds, until the sink has all that it wants.
  remote_buffer expose(link& to, operation& source);

  /// The same for one whose data has gone already, and that only waits for the sink's `finish`.
  void await_sink(operation& source);

  /// Returns the operation with its hold, if the sink has not answered. It must never do so.
  operation* take_back(peer_id peer, std::uint64_t number);

  /// The same, but the sink may still answer, and then gets none of the data. Returns false if the
  /// transfer is not waiting for that answer.
  bool abandon(operation& source);

  /// True while the sink could read the data with no help, or has a part of it, so that it cannot
  /// be abandoned.
  bool is_readable(const operation& source) const;

  bool awaits_sink(const operation& source) const;
  std::vector<operation*> sources() const;

  // The sink's side.

  /// Reads and counts what a source has said of its data.
  static remote_buffer read_request(link& from, frame::bytes fields) {
    const auto data = frame::fields_in<remote_buffer>(fields);
    traffic_counters::count_received(from.traffic, traffic_counters::style::rendezvous, data.size);
    return data;
  }

  /// Fetches the start of what `sink.size` describes, and takes over one of its holds.
  void fetch(link& from, operation& sink, const memory::remote_address& place);

  /// Gets a sink whose source has given up, with its hold. By default that is cancelled.
  std::function<void(operation&)> on_broken_stream;

  /// Ends the source's operation with `result`, and takes none of its data.
  void finish(link& from, std::uint64_t number, outcome result = outcome::success);

  /// Has an adapter get or put an operation's data, with no help from the peer. It may be
  /// `rejected`.
  void access(link& with, operation& work, copy_kind purpose, const memory::remote_address& place) {
    channel_.copy(with, work, purpose, {0, work.data.size}, place);
  }

  // For `protocol`.

  void on_frame(link& from, const frame::header& header, frame::bytes payload);
  void on_copied(outgoing& frame);
  void on_peer_lost(peer_id peer, const peer_failure& failure);

  /// Where a peer's next data goes, if that is one block.
  std::span<std::byte> room_for(peer_id from) const;

  /// How many transfers wait for a peer.
  std::size_t awaited() const { return awaited_; }

private:
  struct registered {
    operation* work; ///< Null once it has been abandoned.
    memory::remote_key access{};
    bool has_data = false;
    bool is_readable = false;
  };

  /// A sink that an adapter writes to. Its `moved` is where the piece that was asked for ends.
  struct push {
    operation* work;
    memory::remote_key access;
    memory::remote_key next_access;
  };

  struct transfers {
    boost::unordered_flat_map<std::uint64_t, registered> sources;
    chain<operation> streaming; ///< Sinks, in the order in which their data will come.
    std::map<std::uint64_t, push> pushes;
    std::array<bool, 3> pull_refused{}; ///< From private memory, the heap, and by key.
  };

  memory::remote_address place_of(const link& to, registered& source) const;
  void on_answer(link& from, const frame::header& header, frame::bytes payload);
  void on_pushed(link& to, outgoing& frame);

  bool should_pull(const link& from, const memory::remote_address& place) const;
  bool try_push(link& from, operation& sink, const memory::remote_address& place);
  void ask_for_piece(link& from, push& under_way);
  void stream(link& from, operation& sink);
  void on_data(link& from, frame::bytes part, bool is_broken_off);
  void on_written(link& from, std::uint64_t number, bool completed);
  void on_pulled(link& from, outgoing& frame);

  channel& channel_;
  notifier& completions_;
  const setup setup_;
  transport::peer_map<transfers> peers_;
  std::size_t awaited_ = 0;
  std::size_t exposed_ = 0; ///< The sources that have data to give.
};

} // namespace herald::actors
