// A link's copies, and its end. link_setup.cpp makes it.

#include "transport/verbs/link.hpp"

#include <algorithm>

#include "memory/os/mapping.hpp"

namespace herald::transport::verbs {
namespace {

/// A smaller stripe would not repay its registration.
constexpr std::size_t least_stripe_bytes = 128 << 10;

} // namespace

link::~link() {
  for (const std::unique_ptr<rdma_queue_pair>& each : rdma_pairs_) {
    if (each) each->abandon();
  }
}

/// Rails keep no order between them, so copies that need one all take the first. Messages keep
/// theirs in any case, since they are matched by their envelopes, which are frames.
bool link::start_copy(const remote_copy& work) {
  if (stage_ != stage::ready) return false;
  const std::size_t bytes = work.local.size;
  const std::size_t wanted =
      work.in_order ? 1 : std::max<std::size_t>(bytes / least_stripe_bytes, 1);
  std::array<rdma_queue_pair*, memory::max_adapters> chosen{};
  unsigned count = 0;
  for (const auto& each : std::span(rdma_pairs_).first(work.in_order ? 1 : rdma_pairs_.size())) {
    if (each && !each->has_failed() && count < wanted) chosen.at(count++) = each.get();
  }
  if (count == 0) return false;

  const auto job = std::make_shared<copy_job>(copy_job{work, count});
  const std::size_t share = bytes / count / memory::page_bytes() * memory::page_bytes();
  for (unsigned index = 0; index < count; ++index)
    chosen.at(index)->add(job, index * share, index + 1 == count ? bytes : (index + 1) * share);
  if (count > 1) context_.meters->striped_bytes.add(bytes - share);
  return true;
}

bool link::advance() {
  if (stage_ < stage::ending && frames_ && frames_->has_failed()) fail(frames_->fault());
  if (stage_ == stage::probing && frames_->is_idle()) finish_probe();
  bool has_copies_waiting = false;
  for (std::size_t index = 0; index < rail_pairs_.size(); ++index) {
    std::unique_ptr<rdma_queue_pair>& each = rdma_pairs_.at(index);
    if (each && each->has_failed()) {
      each.reset();
      context_.control.say(peer_, setup_message::rdma_pair_lost, index);
    }
    if (each) has_copies_waiting |= each->advance();
  }
  if (stage_ == stage::leaving && frames_->is_idle()) end({});
  if (stage_ != stage::ending) return has_copies_waiting || needs_waking();

  if (frames_ && frames_->home().horizon() < ends_at_) {
    context_.home().request_poll();
    return true;
  }
  stage_ = stage::ended;
  context_.home().lose(peer_, ending_);
  return false;
}

void link::leave() {
  if (stage_ == stage::leaving) return;
  const bool has_written = stage_ == stage::ready;
  stage_ = stage::leaving;
  if (!has_written) return end({});
  drop_rdma_pairs();
  frames_->mute();
  frames_->ask_for_completion();
}

void link::on(const departure& how) {
  if (their_cause_.empty()) return end(how);
  end({false, "its side of the link has failed, and says: " + their_cause_});
}

void link::fail(const std::string& cause) {
  context_.control.say(peer_, setup_message::cause, 0, std::as_bytes(std::span(cause)));
  if (stage_ >= stage::awaiting_ready) return end({false, cause});
  context_.control.say(peer_, setup_message::declined);
  decline(cause);
}

void link::end(departure how) {
  if (stage_ >= stage::ending) return;
  stage_ = stage_ == stage::leaving ? stage::ended : stage::ending;
  ending_ = std::move(how);
  context_.control.hang_up(peer_);
  drop_rdma_pairs();
  if (!frames_) return;
  frames_->halt();
  ends_at_ = frames_->home().horizon_of_arrivals();
}

void link::drop_rdma_pairs() {
  for (std::unique_ptr<rdma_queue_pair>& each : rdma_pairs_) each.reset();
}

} // namespace herald::transport::verbs
