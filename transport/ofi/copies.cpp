#include "transport/ofi/copies.hpp"

#include <algorithm>

namespace herald::transport::ofi {
namespace {

constexpr std::size_t most_posted = 256;
constexpr std::size_t most_posted_by_a_link = 32;

constexpr std::size_t most_piece_bytes = 16 << 20;
constexpr std::size_t most_packed_bytes = 256 << 10;

bool writes(const copy& which) {
  return which.work.way == remote_copy::direction::write;
}

} // namespace

void copies::add(const remote_copy& work) {
  all_.push_back({{.kind = request::purpose::copy}, peer_, work});
}

/// A copy that is `in_order` waits for the earlier ones, unless the provider keeps their order. No
/// provider is asked to keep a write behind a read.
bool copies::must_wait(place which) const {
  const fi_info& info = context_.fabric.info();
  constexpr std::uint64_t needed = FI_ORDER_RMA_RAW | FI_ORDER_RMA_WAW;
  const std::size_t ordered_bytes =
      (info.tx_attr->msg_order & needed) != needed
          ? 0
          : std::min(info.ep_attr->max_order_raw_size, info.ep_attr->max_order_waw_size);
  const auto holds_it_up = [&](const copy& earlier) {
    const bool has_posted_all =
        earlier.is_posted && earlier.done_bytes + earlier.piece_bytes == earlier.work.local.size;
    if (!earlier.work.in_order || (has_posted_all && !writes(earlier) && !writes(*which)))
      return false;
    return !has_posted_all || !writes(earlier) ||
           std::max(earlier.work.local.size, which->work.local.size) > ordered_bytes;
  };
  return which->work.in_order &&
         std::any_of(all_.begin(), std::list<copy>::const_iterator(which), holds_it_up);
}

bool copies::advance(fi_addr_t to) {
  std::size_t posted = 0;
  for (auto next = all_.begin(); next != all_.end();) {
    if (!next->is_posted) {
      if (posted >= most_posted_by_a_link || context_.copies_posted == most_posted ||
          must_wait(next))
        return true;
      const bool is_too_late =
          next->work.in_order && out_of_order_.contains(next->work.remote.keys);
      if (is_too_late || (next->piece_bytes == 0 && !prepare(*next))) {
        next = finish(next, false);
        continue;
      }
      if (!post(*next, to)) return true;
    }
    ++posted;
    ++next;
  }
  return false;
}

/// Returns false if its memory cannot be registered.
bool copies::prepare(copy& next) {
  const memory::buffer& data = next.work.local;
  endpoint& fabric = context_.fabric;
  const std::size_t bytes =
      std::min({data.size - next.done_bytes, fabric.info().ep_attr->max_msg_size,
                data.contiguous() ? most_piece_bytes : most_packed_bytes});
  const bool is_plain = data.contiguous() && !fabric.needs_local_registration();
  if (!is_plain && bytes <= context_.buffers.bytes_each()) next.buffer = context_.buffers.borrow();
  if (next.buffer == nullptr && !data.contiguous()) next.packed.resize(bytes);
  std::byte* const staged = next.buffer != nullptr ? next.buffer->first : next.packed.data();
  std::byte* const first = staged != nullptr ? staged : data.base + next.done_bytes;
  if (staged != nullptr && writes(next)) data.read(next.done_bytes, staged, bytes);
  next.local = {first, bytes};
  next.remote = fabric.locate(next.work.remote + next.done_bytes, bytes);
  next.piece_bytes = bytes;
  next.descriptor = context_.buffers.descriptor();
  if (next.buffer != nullptr || !fabric.needs_local_registration()) return true;
  next.registered = fabric.register_memory({first, bytes}, writes(next) ? FI_WRITE : FI_READ);
  if (next.registered) next.descriptor = fi_mr_desc(next.registered.get());
  return next.registered != nullptr;
}

/// A write counts only once it is in place, since the frame that tells of it may take another way.
bool copies::post(copy& next, fi_addr_t to) {
  const fi_msg_rma message{
      &next.local, &next.descriptor, 1, to, &next.remote, 1, static_cast<request*>(&next), 0};
  fid_ep* const fabric = context_.fabric.get();
  context_.watch.note_traffic();
  const ssize_t result = writes(next)
                             ? fi_writemsg(fabric, &message, FI_COMPLETION | FI_DELIVERY_COMPLETE)
                             : fi_readmsg(fabric, &message, FI_COMPLETION);
  if (result == -FI_EAGAIN) {
    context_.refusals.add();
    return false;
  }
  check(result, "libfabric has refused a read or a write");
  context_.reads_and_writes.add();
  ++context_.copies_posted;
  ++context_.fabric.transfers;
  return next.is_posted = true;
}

void copies::on_completion(copy& done, bool succeeded) {
  --context_.copies_posted;
  --context_.fabric.transfers;
  done.is_posted = false;
  const bool is_staged = done.buffer != nullptr || !done.packed.empty();
  if (succeeded && is_staged && !writes(done)) {
    done.work.local.write(done.done_bytes, static_cast<const std::byte*>(done.local.iov_base),
                          done.piece_bytes);
  }
  done.done_bytes += done.piece_bytes;
  release_piece(done);
  const bool is_whole = succeeded && done.done_bytes == done.work.local.size;
  if (is_whole || !succeeded || is_stopped_)
    finish(std::ranges::find_if(all_, [&](const copy& each) { return &each == &done; }), is_whole);
}

void copies::release_piece(copy& done) {
  done.piece_bytes = 0;
  done.registered.reset();
  done.packed = std::vector<std::byte>();
  if (done.buffer != nullptr) context_.buffers.give_back(*std::exchange(done.buffer, nullptr));
}

copies::place copies::finish(place which, bool completed) {
  release_piece(*which);
  if (!completed && which->work.in_order) out_of_order_.insert(which->work.remote.keys);
  void* const ticket = which->work.ticket;
  const auto next = all_.erase(which);
  context_.home.copied(ticket, completed);
  return next;
}

void copies::stop() {
  is_stopped_ = true;
  for (auto next = all_.begin(); next != all_.end();)
    next = next->is_posted ? std::next(next) : finish(next, false);
}

void copies::abandon() {
  for (copy& each : all_) {
    --context_.copies_posted;
    --context_.fabric.transfers;
    each.registered.reset();
    context_.home.copied(std::exchange(each.work.ticket, nullptr), false);
  }
  context_.abandoned.splice(context_.abandoned.end(), all_);
}

} // namespace herald::transport::ofi
