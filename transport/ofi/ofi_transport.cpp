#include "transport/ofi/ofi_transport.hpp"

#include <sodium.h>

#include <algorithm>
#include <filesystem>

#include <fmt/core.h>

#include "transport/ofi/link.hpp"
#include "transport/ofi/provider_choice.hpp"
#include "transport/peer_map.hpp"

namespace herald::transport::ofi {
namespace {

class ofi_transport final : public transport {
public:
  ofi_transport(owned<fi_info> provider, const tcp::options& control, const job_place& place)
      : fabric_(std::make_shared<endpoint>(std::move(provider))),
        buffers_(*fabric_),
        control_(control, place),
        outwaits_ranks_(control.outwaits_ranks),
        may_hold_(control.may_hold) {
    buffers_.post_receives();
  }

  ofi_transport(const ofi_transport&) = delete;
  ofi_transport& operator=(const ofi_transport&) = delete;
  ~ofi_transport() override { fabric_->close(); }

  /// Peers need the same provider, and the same protocol in it.
  transport_info describe() const {
    std::string provider(fabric_->provider());
    std::ranges::replace(provider, ';', '+');
    transport_info made = control_.describe(
        "ofi", fmt::format("{}.{}", provider, fabric_->info().ep_attr->protocol_version));
    made.registrar = fabric_;
    return made;
  }

  void open(host& owner) override {
    context_.emplace(owner, *fabric_, buffers_, control_, may_hold_);
    fabric_->open(owner);
    control_.open(owner);
    owner.watch(context_->timer.get());
  }

  void connect(peer_id peer, std::string_view address) override {
    if (links_.find(peer) == nullptr) control_.dial(peer, address);
    link_to(peer).await();
  }

  void disconnect(peer_id peer) override {
    if (link* with = links_.find(peer)) part_from(*with, false);
  }

  bool close() override {
    if (!std::exchange(is_closing_, true))
      links_.for_each([&](link& each) { part_from(each, outwaits_ranks_); });
    return std::ranges::none_of(advancing_, &link::is_open) && control_.close();
  }

  /// A link that is leaving is always among `advancing_`.
  bool owes_ranks() const override { return std::ranges::any_of(advancing_, &link::owes_frames); }

  post_result post(peer_id to, const frame_header& header, const memory::buffer& payload,
                   std::size_t offset, urgency level) override {
    link* const with = links_.find(to);
    if (with == nullptr) return {};
    const post_result result = with->write(header, payload, offset, level);
    if (with->holds_frames() || with->has_failed()) attend_to(*with);
    return result;
  }

  bool read(peer_id /*from*/, std::uint64_t /*address*/, std::span<std::byte> /*into*/,
            std::size_t /*whole_bytes*/) override {
    return false;
  }

  bool start_copy(peer_id with, const remote_copy& work) override {
    link* way = links_.find(with);
    if (way == nullptr || !way->start_copy(work)) return false;
    attend_to(*way);
    advance_links();
    return true;
  }

  std::size_t poll() override {
    ++context_->polls;
    const std::size_t work = take_completions();
    if (control_.wants_poll()) [[unlikely]]
      serve_control_links();
    if (!advancing_.empty()) {
      context_->home.set_holding(false);
      advance_links();
    }
    // A host that has refused a frame polls again when it is ready.
    if (next_ == count_) context_->watch.note_poll(work != 0);
    return work;
  }

  void on_readable(int fd) override {
    if (fd == context_->timer.get()) {
      context_->next_alarm = clock::time_point::max();
      context_->home.request_poll();
    } else if (!context_->watch.on_readable(fd)) {
      control_.on_readable(fd);
    }
  }

  void wake_peers(bool /*for_room*/) override {} // A message wakes its receiver.

  void arm(audience waiting) override { context_->watch.arm(waiting); }

private:
  // Completions.

  /// What the host refuses is offered again, before all else. Receives are posted again only at the
  /// next poll, so that their frames' answers leave first.
  std::size_t take_completions() {
    buffers_.post_receives();
    std::size_t taken = 0;
    if (next_ == count_) {
      const ssize_t found = fi_cq_read(fabric_->completions(), batch_.data(), batch_.size());
      next_ = 0;
      count_ = found > 0 ? static_cast<std::size_t>(found) : 0;
      if (found == -FI_EAVAIL) return take_error();
      if (found <= 0) ++context_->times_emptied;
      if (std::exchange(may_have_lost_frames_, false)) [[unlikely]]
        links_.for_each([](link& each) { each.audit(); });
    }
    for (; next_ != count_; ++next_, ++taken) {
      request& done = *static_cast<request*>(batch_[next_].op_context);
      if (done.kind != request::purpose::receive) {
        finish(done, {});
      } else if (!receive(static_cast<message_buffer&>(done), batch_[next_].len)) {
        break;
      }
    }
    return taken;
  }

  /// What names no link is late for one that has ended.
  bool receive(message_buffer& filled, std::size_t bytes) {
    message_prefix prefix{};
    std::memcpy(&prefix, filled.first, sizeof prefix);
    const auto found = bytes >= sizeof prefix ? by_token_.find(prefix.token) : by_token_.end();
    if (found != by_token_.end() &&
        !found->second->frames().receive(prefix.number,
                                         {filled.first + sizeof prefix, bytes - sizeof prefix}))
      return false;
    buffers_.recycle(filled);
    return true;
  }

  /// The error of a receive, or of a message that was injected, does not tell its peer.
  std::size_t take_error() {
    fi_cq_err_entry error{};
    if (fi_cq_readerr(fabric_->completions(), &error, 0) != 1) return 1;
    auto* const failed = static_cast<request*>(error.op_context);
    if (failed != nullptr && failed->kind != request::purpose::receive) {
      finish(*failed, "libfabric reports: " + describe_error(-error.err));
      return 1;
    }
    if (failed != nullptr) buffers_.recycle(static_cast<message_buffer&>(*failed));
    may_have_lost_frames_ = true;
    context_->home.request_poll();
    return 1;
  }

  void finish(request& done, const std::string& fault) {
    link* with = nullptr;
    if (done.kind == request::purpose::send) {
      auto& buffer = static_cast<message_buffer&>(done);
      with = links_.find(buffer.peer);
      buffers_.give_back(buffer);
      if (with != nullptr) with->frames().on_sent();
    } else if (auto& piece = static_cast<copy&>(done); piece.work.ticket != nullptr) {
      with = links_.find(piece.peer);
      attend_to(*with);
      with->on_copied(piece, fault.empty());
    }
    if (with == nullptr || fault.empty()) return;
    with->fail(fault);
    attend_to(*with);
  }

  // Links.

  link& link_to(peer_id peer) {
    if (link* known = links_.find(peer)) return *known;
    std::uint32_t token = randombytes_random();
    while (by_token_.contains(token)) ++token;
    return *(by_token_[token] = &links_.obtain(peer, &*context_, peer, token));
  }

  void part_from(link& with, bool is_owed) {
    with.leave(is_owed);
    attend_to(with);
    context_->home.request_poll();
  }

  void attend_to(link& with) {
    if (!std::exchange(with.is_advancing, true)) advancing_.push_back(&with);
  }

  void advance_links() {
    std::erase_if(advancing_, [&](link* each) {
      each->is_advancing = each->advance(graveyard_);
      if (!each->has_ended()) return !each->is_advancing;
      by_token_.erase(each->token());
      links_.erase(each->peer());
      context_->home.request_poll(); // The host may be waiting to close.
      return true;
    });
  }

  void serve_control_links() {
    control_.poll();
    while (std::optional<control_links::event> next = control_.next_event()) {
      const bool is_new = links_.find(next->peer) == nullptr;
      if (is_new && !std::holds_alternative<control_links::opened>(next->what)) continue;
      link& with = link_to(next->peer);
      if (is_new && is_closing_) with.leave(false);
      with.note(std::move(next->what));
      attend_to(with);
    }
  }

  const std::shared_ptr<endpoint> fabric_;
  message_buffers buffers_;
  control_links control_;
  const bool outwaits_ranks_;
  const bool may_hold_;
  std::optional<transport_context> context_;
  peer_map<link> links_;
  boost::unordered_flat_map<std::uint32_t, link*> by_token_;
  std::vector<link*> advancing_;
  std::list<copy> graveyard_;
  std::array<fi_cq_msg_entry, 32> batch_{};
  std::size_t next_ = 0;
  std::size_t count_ = 0;
  bool may_have_lost_frames_ = false;
  bool is_closing_ = false;
};

} // namespace

bool has_slingshot() {
  std::error_code absent;
  return !std::filesystem::is_empty("/sys/class/cxi", absent) && !absent;
}

std::unique_ptr<transport> make_transport(const options& settings, const tcp::options& control,
                                          const job_place& place, transport_info& description) {
  const bool is_local = !place.spans_hosts || place.size == 1;
  auto made = std::make_unique<ofi_transport>(
      choose_provider(settings, control.interfaces.addresses(is_local), place.rank), control,
      place);
  description = made->describe();
  return made;
}

} // namespace herald::transport::ofi
