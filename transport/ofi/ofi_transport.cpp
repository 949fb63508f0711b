#include "transport/ofi/ofi_transport.hpp"

#include <algorithm>
#include <filesystem>

#include <fmt/core.h>

#include "transport/control/link_table.hpp"
#include "transport/ofi/link.hpp"
#include "transport/ofi/provider_choice.hpp"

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
    links_.emplace(*context_, control_);
    fabric_->open(owner);
    control_.open(owner);
    owner.watch(context_->timer.get());
  }

  void connect(peer_id peer, std::string_view address) override { links_->connect(peer, address); }
  void disconnect(peer_id peer) override { links_->disconnect(peer); }

  /// A link that has only copies left is not waited for, since closing the endpoint ends those.
  bool close() override {
    links_->close(outwaits_ranks_);
    return std::ranges::none_of(links_->advancing(), &link::is_open) && control_.close();
  }

  bool owes_ranks() const override { return links_->owes_frames(); }

  post_result post(peer_id to, const frame_header& header, const memory::buffer& payload,
                   std::size_t offset, urgency level) override {
    link* const with = links_->find(to);
    if (with == nullptr) return {};
    const post_result result = with->write(header, payload, offset, level);
    if (with->holds_frames() || with->has_failed()) links_->attend_to(*with);
    return result;
  }

  bool read(peer_id /*from*/, std::uint64_t /*address*/, std::span<std::byte> /*into*/,
            std::size_t /*whole_bytes*/) override {
    return false;
  }

  bool start_copy(peer_id with, const remote_copy& work) override {
    link* way = links_->find(with);
    if (way == nullptr || !way->start_copy(work)) return false;
    links_->attend_to(*way);
    links_->advance();
    return true;
  }

  std::size_t poll() override {
    ++context_->polls;
    const std::size_t work = take_completions();
    if (control_.wants_poll()) [[unlikely]]
      links_->serve_control_links();
    if (!links_->advancing().empty()) {
      context_->home.set_holding(false);
      links_->advance();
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
        links_->for_each([](link& each) { each.audit(); });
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
    const auto found = context_->readers.find(prefix.token);
    if (bytes >= sizeof prefix && found != context_->readers.end() &&
        !found->second->receive(prefix.number,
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
      with = links_->find(buffer.peer);
      buffers_.give_back(buffer);
      if (with != nullptr) with->on_sent();
    } else if (auto& piece = static_cast<copy&>(done); piece.work.ticket != nullptr) {
      with = links_->find(piece.peer);
      links_->attend_to(*with);
      with->on_copied(piece, fault.empty());
    }
    if (with == nullptr || fault.empty()) return;
    with->fail(fault);
    links_->attend_to(*with);
  }

  const std::shared_ptr<endpoint> fabric_;
  message_buffers buffers_;
  control_links control_;
  const bool outwaits_ranks_;
  const bool may_hold_;
  std::optional<transport_context> context_;
  std::optional<link_table<link, transport_context>> links_;
  std::array<fi_cq_msg_entry, 32> batch_{};
  std::size_t next_ = 0;
  std::size_t count_ = 0;
  bool may_have_lost_frames_ = false;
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
