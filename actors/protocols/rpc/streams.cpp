#include "actors/protocols/rpc/streams.hpp"

#include <fmt/core.h>

namespace herald::actors::rpc {
namespace {

constexpr std::int64_t window_bytes = 256 << 10;

wire::kind items_from(bool callee) {
  return callee ? wire::kind::callees_item : wire::kind::callers_item;
}

/// An item that fills the window by itself need not count for more.
std::int64_t window_cost(std::size_t bytes) {
  return wire::cost_of(std::min<std::size_t>(bytes, window_bytes));
}

ending end_of_items(const stream& items) {
  const bool has_failed =
      items.end && (items.end->code != status::ok || items.end->failure != nullptr);
  return has_failed ? *items.end : ending{status::end_of_stream, "the stream has ended"};
}

} // namespace

void streams::open(call& owner) {
  if (!owner.items) owner.items = std::make_unique<stream>();
  stream& items = *owner.items;
  items.window = owner.is_incoming ? window_bytes : 0;
  items.allowance = owner.is_incoming ? 0 : window_bytes;
  items.consumed = 0;
  if (items.is_closed && items.unsent.empty()) items.unsent.push_back({{}, nullptr});
}

void streams::admit_items(incoming_call& owner) {
  open_window(owner, window_bytes);
}

void streams::open_window(call& owner, std::int64_t bytes) {
  owner.items->allowance += bytes;
  messages_.tell(*owner.remote,
                 frame::make(wire::type::window, owner.id, static_cast<std::uint64_t>(bytes), 0,
                             static_cast<std::uint32_t>(items_from(!owner.is_incoming))));
}

void streams::end(call& owner, const ending& how, bool discards) {
  stream& items = *owner.items;
  if (!items.end) items.end = how;
  while (!items.unsent.empty()) drop_unsent(owner, items.unsent.begin(), end_of_items(items));
  if (discards) discard(owner);
  serve_readers(owner);
}

// Reading.

void streams::on_item(peer& from, call* owner, const wire::label& label) {
  incoming_message item;
  messages_.take(from, label, item);
  stream* const items = owner != nullptr ? owner->items.get() : nullptr;
  const bool is_last = (label.flags & wire::last) != 0;
  const bool is_wanted = items != nullptr && !items->end;
  const bool is_too_large = from.is_client() && item.size > from.service->max_message_bytes;
  if (!is_wanted || is_last || items->allowance <= 0 || is_too_large) {
    messages_.release(from, item);
    if (!is_wanted) return;
    if (!is_last) throw frame::violation("it sent more items than it may");
    items->has_all = true;
  } else {
    items->allowance -= window_cost(item.size);
    item.sender = from.shared_from_this();
    items->arrived.push_back(std::move(item));
    if (items->discards) drop_first(*owner);
  }
  serve_readers(*owner);
}

void streams::read(call& owner, operation& work) {
  if (!owner.items) return conclude(completions_, work, end_of_items({}));
  owner.items->readers.push_back(work);
  serve_readers(owner);
}

/// An announced item is fetched only once somebody waits for it.
void streams::serve_readers(call& owner) {
  stream& items = *owner.items;
  while (!items.readers.empty() && !items.arrived.empty()) {
    incoming_message& item = items.arrived.front();
    const bool is_connected = item.sender->with != nullptr;
    if (!item.is_whole() && is_connected) {
      if (item.fetching == nullptr)
        messages_.fetch_data(*item.sender, item, fetch::requested,
                             [this, &owner](bool /*has_data*/) { serve_readers(owner); });
      return;
    }
    operation& reader = *items.readers.pop_front();
    if (item.data) {
      deliver(completions_, reader, item, owner.other_rank);
    } else if (is_connected) {
      conclude(completions_, reader,
               {status::no_resources,
                fmt::format("there is no memory for an item of {} bytes", item.size)});
    } else {
      conclude(completions_, reader,
               {status::peer_closed, "the connection has ended before an item could be read"});
    }
    drop_first(owner);
  }
  if (!items.end && !items.has_all && !items.discards) return;
  while (operation* reader = items.readers.pop_front())
    conclude(completions_, *reader, end_of_items(items));
}

void streams::drop_first(call& owner) {
  stream& items = *owner.items;
  incoming_message& item = items.arrived.front();
  messages_.release(*item.sender, item);
  if (item.sender == owner.remote) items.consumed += window_cost(item.size);
  items.arrived.pop_front();
  if (items.consumed >= window_bytes / 2 && !items.end)
    open_window(owner, std::exchange(items.consumed, 0));
}

void streams::discard(call& owner) {
  owner.items->discards = true;
  while (!owner.items->arrived.empty()) drop_first(owner);
  serve_readers(owner);
}

// Writing.

/// Writes that nobody waits for would otherwise pile up behind a reader that has stopped.
void streams::write(call& owner, operation& work, owned_data data) {
  stream* const items = owner.items.get();
  const std::size_t bytes = data.bytes.size();
  const auto refuse = [&](status code, std::string text) {
    conclude(completions_, work, {code, std::move(text)});
  };
  if (items == nullptr) return refuse(status::invalid_argument, "the call has no stream");
  if (items->end) return conclude(completions_, work, end_of_items(*items));
  if (items->is_closed) return refuse(status::invalid_argument, "the stream is closed for writing");
  const bool has_room = owner.is_incoming
                            ? servers_.replies().has_room_for(*owner.remote, bytes)
                            : items->unsent_bytes + bytes <= servers_.replies().each_bytes();
  if (!items->unsent.empty() && !has_room)
    return refuse(status::overloaded,
                  "the reader is further behind than HERALD_CLIENT_BUDGET allows");
  if (owner.is_incoming) servers_.hold_reply(static_cast<incoming_call&>(owner), bytes);
  items->unsent_bytes += static_cast<std::size_t>(wire::cost_of(bytes));
  items->unsent.push_back({std::move(data), &work});
  flush(owner);
}

void streams::close_writing(call& owner) {
  stream& items = *owner.items;
  if (std::exchange(items.is_closed, true) || items.end) return;
  if (!owner.is_incoming) items.unsent.push_back({{}, nullptr});
  flush(owner);
}

void streams::on_window(call& owner, std::uint64_t bytes) {
  if (!owner.items || bytes > 4 * window_bytes || owner.items->window > 4 * window_bytes)
    throw frame::violation("it opened a window too wide");
  owner.items->window += static_cast<std::int64_t>(bytes);
  if (bytes >= window_bytes / 2) ++owner.remote->progress; // No reader opens it by less.
  flush(owner);
}

void streams::flush(call& owner) {
  stream& items = *owner.items;
  if (!owner.is_incoming && !static_cast<outgoing_call&>(owner).is_sent) return;
  while (!items.unsent.empty() && owner.remote->with != nullptr) {
    const stream::unsent_item& next = items.unsent.front();
    if (next.write != nullptr && items.window <= 0) break;
    const peer& to = *owner.remote;
    if (to.is_outsider() && !to.is_client() &&
        next.data.bytes.size() > to.service->max_message_bytes) {
      drop_unsent(owner, items.unsent.begin(),
                  {status::too_large, fmt::format("the service takes items of at most {} bytes",
                                                  to.service->max_message_bytes.load())});
      continue;
    }
    const transfers::way how = messages_.pay(owner, next.data.bytes.size(), 0);
    if (how == transfers::way::not_yet) return;
    send_first(owner, how);
  }
  transfers::stop_waiting(owner);
  if (items.unsent.empty() && owner.is_incoming) on_flushed_(static_cast<incoming_call&>(owner));
}

/// The write is done once the item is on its way, since Herald owns the data.
void streams::send_first(call& owner, transfers::way how) {
  stream& items = *owner.items;
  stream::unsent_item item = std::move(items.unsent.front());
  items.unsent.pop_front();
  const std::size_t bytes = item.data.bytes.size();
  const wire::label label{items_from(owner.is_incoming), owner.id,
                          item.write == nullptr ? std::uint8_t{wire::last} : std::uint8_t{0}};
  const bool has_left = messages_.send(*owner.remote, label, how, item.data.bytes, {}, [&] {
    return [this, kept = call_ptr<call>(&owner), bytes,
            data = std::make_shared<owned_data>(std::move(item.data))](const peer_failure*) {
      release(*kept, bytes);
    };
  });
  if (item.write == nullptr) return;
  items.has_sent = true;
  items.window -= window_cost(bytes);
  items.unsent_bytes -= static_cast<std::size_t>(wire::cost_of(bytes));
  if (has_left) release(owner, bytes);
  conclude(completions_, *item.write, {});
}

void streams::drop_unsent(call& owner, std::list<stream::unsent_item>::iterator item,
                          const ending& how) {
  if (item->write != nullptr) {
    owner.items->unsent_bytes -= static_cast<std::size_t>(wire::cost_of(item->data.bytes.size()));
    release(owner, item->data.bytes.size());
    conclude(completions_, *item->write, how);
  }
  owner.items->unsent.erase(item);
}

void streams::release(call& owner, std::size_t bytes) {
  if (owner.is_incoming) servers_.release_reply(static_cast<incoming_call&>(owner), bytes);
}

void streams::cancel(call& owner, operation& work) {
  stream& items = *owner.items;
  const ending how = work.expired ? ending{status::timed_out, "the operation has expired"}
                                  : ending{status::cancelled, "the operation was cancelled"};
  if (work.kind == action::read_item) {
    items.readers.erase(work);
    return conclude(completions_, work, how);
  }
  drop_unsent(owner, std::ranges::find(items.unsent, &work, &stream::unsent_item::write), how);
  flush(owner);
}

} // namespace herald::actors::rpc
