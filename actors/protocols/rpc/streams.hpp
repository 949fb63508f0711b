#pragma once

#include "actors/protocols/rpc/server_set.hpp"
#include "actors/protocols/rpc/transfers.hpp"

namespace herald::actors::rpc {

/// The items of calls, at both ends and in both directions.
///
/// A writer may send while its window is open, and each item closes that by its cost. The reader
/// opens it again as its program reads. The callee's window is open from the start. The caller's
/// opens when the handler starts, so a call that is refused has lost no item.
class streams {
public:
  /// `on_flushed` hears when a callee's last unsent item has gone.
  streams(transfers& messages, notifier& completions, server_set& servers,
          std::function<void(incoming_call&)> on_flushed)
      : messages_(messages),
        completions_(completions),
        servers_(servers),
        on_flushed_(std::move(on_flushed)) {}

  /// For a call that is new, or that its caller makes again.
  [[gnu::noinline]] static void open(call& owner);

  /// For one whose handler starts.
  [[gnu::noinline]] void admit_items(incoming_call& owner);

  /// Later reads and writes get `how`. Items that have come can still be read, unless `discards`.
  [[gnu::noinline]] void end(call& owner, const ending& how, bool discards);

  // Operations.

  [[gnu::noinline]] void read(call& owner, operation& work);
  [[gnu::noinline]] void write(call& owner, operation& work, owned_data data);
  [[gnu::noinline]] void close_writing(call& owner);
  [[gnu::noinline]] void discard(call& owner);
  [[gnu::noinline]] void cancel(call& owner, operation& work);

  // Frames. `owner` is null if the call has ended here.

  [[gnu::noinline]] void on_item(peer& from, call* owner, const wire::label& label);
  [[gnu::noinline]] void on_window(call& owner, std::uint64_t bytes);

  /// Sends what the window and the credit allow.
  [[gnu::noinline]] void flush(call& owner);

private:
  void serve_readers(call& owner);
  void drop_first(call& owner);
  void open_window(call& owner, std::int64_t bytes);
  void send_first(call& owner, transfers::way how);
  void drop_unsent(call& owner, std::list<stream::unsent_item>::iterator item, const ending& how);
  void release(call& owner, std::size_t bytes);

  transfers& messages_;
  notifier& completions_;
  server_set& servers_;
  const std::function<void(incoming_call&)> on_flushed_;
};

} // namespace herald::actors::rpc
