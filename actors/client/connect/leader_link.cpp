// The caller rings, the other answers, and the caller says that it is still there. Until then it
// may give up, and after that neither does. So no deadline can part two sides that have begun to
// agree.

#include "actors/client/connect/leader_link.hpp"

namespace herald::actors {
namespace {

enum line_bits : std::uint64_t { ringing, talking };

} // namespace

leader_link leader_link::dial(core& runtime, const char* call, peer_id callee,
                              std::uint64_t context, time_point deadline) {
  leader_link made(runtime, call, context);
  made.other_ = callee;
  made.has_dialled_ = true;
  made.send(ringing, {}, deadline);
  made.receive(deadline);
  made.send(talking, {});
  return made;
}

leader_link leader_link::accept(core& runtime, const char* call, std::uint64_t context,
                                time_point deadline, const std::atomic<bool>* closed) {
  for (leader_link made(runtime, call, context);;) {
    operation ring;
    ring.kind = action::receive;
    ring.match = {{context, ringing, any_source}, 0};
    made.run(ring, deadline, closed);
    made.other_ = ring.peer;
    made.source_ = ring.source;
    try {
      made.send(talking, {});
      made.receive();
      return made;
    } catch (const leader_link_failure&) {
      // That caller has given up.
    }
  }
}

void leader_link::await_service(core& runtime, const char* call, std::uint64_t context,
                                time_point deadline) {
  operation event;
  event.kind = action::receive;
  event.match = {{context + static_cast<std::uint64_t>(subcontext::notices), 0, any_source},
                 ~std::uint64_t{0}};
  const std::string cause = leader_link(runtime, call, context).run(event, deadline);
  if (const auto how = static_cast<outcome>(event.bits); how != outcome::success)
    throw leader_link_failure(how, cause);
}

std::string leader_link::swap(std::string_view text) const {
  if (has_dialled_) send(talking, text);
  std::string theirs = receive();
  if (!has_dialled_) send(talking, text);
  return theirs;
}

void leader_link::send(std::uint64_t bits, std::string_view text, time_point deadline) const {
  operation work;
  work.peer = other_;
  work.match = {{context_, bits, 0}, 0};
  work.data = memory::buffer::of(text.data(), text.size());
  run(work, deadline);
}

std::string leader_link::receive(time_point deadline) const {
  operation work;
  work.kind = action::receive;
  work.peer = other_;
  work.match = {{context_, talking, source_}, 0};
  return run(work, deadline);
}

/// Returns what a receive has brought.
std::string leader_link::run(operation& work, time_point deadline,
                             const std::atomic<bool>* closed) const {
  work.fits_message = !work.is_send();
  if (work.fits_message) work.data = {};
  runtime_->start(work);
  if (deadline != never) runtime_->expire_at(work, deadline);
  if (closed != nullptr && *closed) runtime_->cancel_if_pending(work);
  if (!runtime_->wait_for(call_, work))
    throw leader_link_failure(outcome::unreachable, "the runtime has stopped");
  const std::unique_ptr<std::byte[]> text(work.fits_message ? work.data.base : nullptr);
  if (work.failure != nullptr) throw leader_link_failure(work.result, work.failure->cause);
  if (work.result == outcome::cancelled)
    throw leader_link_failure(work.result, work.expired ? "the time is up" : "it has been closed");
  if (work.result != outcome::success)
    throw leader_link_failure(work.result, "a message found no room");
  return text ? std::string(reinterpret_cast<const char*>(text.get()), work.size) : std::string();
}

} // namespace herald::actors
