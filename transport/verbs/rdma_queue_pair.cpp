#include "transport/verbs/rdma_queue_pair.hpp"

#include <algorithm>

namespace herald::transport::verbs {
namespace {

using direction = remote_copy::direction;

/// One piece is registered while the one before it moves.
constexpr std::size_t most_piece_bytes = 1 << 20;
constexpr std::size_t pieces_in_flight = 2;

/// Below this size, copying is cheaper than registering and deregistering.
constexpr std::size_t least_pinned_bytes = 32 << 10;

} // namespace

rdma_queue_pair::rdma_queue_pair(memory_domain& memory, rail& home, peer_id peer,
                                 unsigned their_rail, const port_address& to)
    : reliable_queue_pair(home, pair_role::copies, peer),
      memory_(memory),
      their_rail_(their_rail),
      piece_bytes_(std::min<std::size_t>(
          {std::clamp(memory.budget_bytes() / (2 * pieces_in_flight * memory.size()),
                      least_pinned_bytes, most_piece_bytes),
           home.where().limits.message_bytes, to.message_bytes})) {}

rdma_queue_pair::~rdma_queue_pair() {
  dismantle();
  for (piece& each : pieces_) release(each);
  for (const stripe& each : stripes_) finish(each, false);
}

void rdma_queue_pair::add(std::shared_ptr<copy_job> job, std::size_t from, std::size_t to) {
  stripes_.push_back({std::move(job), from, to});
}

bool rdma_queue_pair::post_more() {
  while (stripes_posted_ != stripes_.size()) {
    stripe& part = stripes_[stripes_posted_];
    std::optional<piece> next;
    if (has_room() && bytes_out_ < pieces_in_flight * piece_bytes_) next = next_piece(part);
    if (!next) {
      ask_for_completion();
      return true;
    }
    post_piece(part, std::move(*next));
  }
  return false;
}

/// There is none while it has to wait for a buffer, or for an earlier read. The peer's adapter
/// could do a write before that. A fence would prevent this, but not that a failed read is done
/// again later.
std::optional<rdma_queue_pair::piece> rdma_queue_pair::next_piece(stripe& part) {
  const remote_copy& work = part.job->work;
  const bool writes = work.way == direction::write;
  if (writes && work.in_order && last_ordered_read_ != 0) return std::nullopt;
  const std::size_t buffer_bytes = home().memory().plan().bytes_each;
  piece next{part.next, std::min(part.end - part.next, piece_bytes_)};
  if (work.local.contiguous() && !part.is_staged) {
    std::byte* first = work.local.base + next.offset;
    if (writes && next.bytes <= home().where().limits.inline_bytes) return next;
    if (next.bytes > buffer_bytes) next.pinned = memory_.find_kept(home().index(), first);
    if (!next.pinned && next.bytes >= least_pinned_bytes) {
      next.pinned = memory_.pin(home().index(), {first, next.bytes},
                                relaxed_order | (writes ? 0 : IBV_ACCESS_LOCAL_WRITE));
    }
    if (next.pinned) {
      const auto end = reinterpret_cast<std::uintptr_t>(next.pinned->addr) + next.pinned->length;
      next.bytes = std::min(next.bytes, end - reinterpret_cast<std::uintptr_t>(first));
      return next;
    }
    part.is_staged = true;
  }
  if (home().copy_buffers().is_empty()) return std::nullopt;
  next.bytes = std::min(next.bytes, buffer_bytes);
  next.buffer = home().copy_buffers().take();
  if (writes) {
    work.local.read(next.offset, next.buffer, next.bytes);
    home().meters().staged_out_bytes.add(next.bytes);
  }
  return next;
}

void rdma_queue_pair::post_piece(stripe& part, piece next) {
  const remote_copy& work = part.job->work;
  const bool writes = work.way == direction::write;
  const bool is_staged = next.buffer != nullptr;
  ibv_sge local{
      reinterpret_cast<std::uintptr_t>(is_staged ? next.buffer : work.local.base + next.offset),
      static_cast<std::uint32_t>(next.bytes),
      next.pinned ? next.pinned->lkey : home().memory().key()};
  ibv_send_wr request{};
  request.sg_list = &local;
  request.num_sge = 1;
  request.opcode = writes ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_READ;
  request.wr.rdma = {work.remote.address + next.offset, work.remote.keys.at(their_rail_)};
  if (!is_staged && !next.pinned) request.send_flags |= IBV_SEND_INLINE;

  part.next += next.bytes;
  const bool is_last = part.next == part.end;
  next.request = post(request, is_last || next.pinned || home().copy_buffers().is_low());
  if (!writes && work.in_order) last_ordered_read_ = next.request;
  if (is_last) ++stripes_posted_;
  bytes_out_ += next.bytes;
  pieces_.push_back(std::move(next));
}

void rdma_queue_pair::on_success(std::uint64_t last) {
  if (last >= last_ordered_read_) last_ordered_read_ = 0;
  for (; !pieces_.empty() && pieces_.front().request <= last; pieces_.pop_front()) {
    piece& done = pieces_.front();
    const stripe& part = stripes_.front();
    const remote_copy& work = part.job->work;
    if (done.buffer != nullptr && work.way == direction::read) {
      work.local.write(done.offset, done.buffer, done.bytes);
      home().meters().staged_in_bytes.add(done.bytes);
    }
    release(done);
    if (done.offset + done.bytes != part.end) continue;
    finish(part, true);
    stripes_.pop_front();
    --stripes_posted_;
  }
}

void rdma_queue_pair::release(piece& done) {
  bytes_out_ -= done.bytes;
  done.pinned.reset();
  if (done.buffer != nullptr) home().copy_buffers().give_back(done.buffer);
}

void rdma_queue_pair::finish(const stripe& part, bool completed) {
  copy_job& job = *part.job;
  job.failed |= !completed;
  if (--job.stripes_out == 0 && !is_abandoned_) job.report(home().meters().owner);
}

} // namespace herald::transport::verbs
