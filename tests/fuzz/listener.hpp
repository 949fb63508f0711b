#pragma once

#include "transport/transport.hpp"

namespace herald::test::fuzz {

/// Notes what is delivered. Its `moods` say when it refuses, and when it offers a destination.
class listener final : public transport::host {
public:
  using peer_id = transport::peer_id;

  explicit listener(std::size_t moods) : moods_(moods) {}

  bool deliver(peer_id /*from*/, const transport::frame_header& /*header*/,
               std::span<const std::byte> payload) override {
    if ((moods_ & 1) != 0 && ++offers_ % 3 == 0) return false;
    heard.append(reinterpret_cast<const char*>(payload.data()), payload.size());
    return true;
  }

  std::span<std::byte> destination(peer_id, const transport::frame_header&) override {
    return std::span(room_).first((moods_ & 2) != 0 ? room_.size() : 0);
  }

  memory::counter count(const memory::metric&) override { return memory::counter(cell_); }

  // A parser has no use for the rest.
  void copied(void*, bool) override {}
  void connected(peer_id, std::string_view) override {}
  void declined(peer_id, std::string_view) override {}
  void called_by(peer_id) override {}
  std::optional<transport::admission> admit(const std::shared_ptr<transport::service>&,
                                            std::string_view, transport::client_identity) override {
    return std::nullopt;
  }
  void inquired(transport::tool_inquiry) override {}
  bool knows(peer_id) const override { return true; }
  transport::global_name name_of(peer_id) const override { return {}; }
  peer_id recognize(transport::global_name, std::string_view) override { return {}; }
  void lose(peer_id, const transport::departure&) override {}
  void watch(int) override {}
  void unwatch(int) override {}
  void request_poll() override {}
  void set_polled(bool) override {}
  void set_holding(bool) override {}
  const memory::descriptor& loop_bell() const override { throw std::logic_error("not needed"); }
  memory::registration_cache& registrations() override { throw std::logic_error("not needed"); }

  std::string heard;

private:
  std::size_t moods_;
  std::size_t offers_ = 0;
  std::array<std::byte, 700> room_{};
  memory::cell cell_{};
};

} // namespace herald::test::fuzz
