// How a link comes about. setup_messages.hpp gives the steps, and link.cpp has the rest of its
// life.

#include <sodium.h>

#include <cstring>

#include "transport/verbs/link.hpp"

namespace herald::transport::verbs {
namespace {

constexpr std::size_t max_cause_bytes = 512;

void expect(bool holds) {
  if (!holds) throw std::runtime_error("it broke the protocol of the control link");
}

template <class Fields>
Fields fields_of(const control_links::received& news) {
  Fields fields{};
  expect(news.payload.size() == sizeof fields);
  std::memcpy(&fields, news.payload.data(), sizeof fields);
  return fields;
}

template <class Fields>
std::span<const std::byte> payload_for(const Fields& fields) {
  return std::as_bytes(std::span(&fields, 1));
}

} // namespace

void link::await() {
  is_awaited_ = true;
  if (stage_ == stage::ready) context_.home().connected(peer_, {});
}

/// This comes twice if both sides have dialled.
void link::on(control_links::opened /*news*/) {
  if (stage_ > stage::leaving) return context_.control.hang_up(peer_);
  if (stage_ != stage::dialling) return;
  stage_ = stage::awaiting_ports;
  for (const rail& each : context_.rails) {
    context_.control.say(peer_, setup_message::port, context_.rails.size(),
                         payload_for(our_ports_.emplace_back(each.address())));
  }
}

void link::on(const control_links::received& news) try {
  if (stage_ > stage::ready) return;
  switch (news.kind) {
    case setup_message::port: return on_port(fields_of<port_address>(news), news.value);
    case setup_message::numbers: return connect_pairs(fields_of<pair_numbers>(news));
    case setup_message::connected: return probe();
    case setup_message::ready:
      expect(stage_ >= stage::probing && !std::exchange(peer_is_ready_, true));
      return become_ready();
    case setup_message::declined:
      expect(!peer_is_ready_);
      return decline("its side says: " + their_cause_);
    case setup_message::rdma_pair_lost:
      expect(news.value < rail_pairs_.size());
      return rdma_pairs_.at(news.value).reset();
    case setup_message::cause:
      their_cause_ += news.payload;
      return expect(their_cause_.size() <= max_cause_bytes);
  }
  expect(false);
} catch (const std::runtime_error& failure) {
  fail(failure.what());
}

void link::on_port(const port_address& address, std::uint64_t count) {
  expect(stage_ == stage::awaiting_ports && their_ports_.size() < count &&
         count <= memory::max_adapters && address.buffer_bytes > most_inline_bytes &&
         address.message_bytes >= address.buffer_bytes);
  their_ports_.push_back(address);
  if (their_ports_.size() == count) make_pairs();
}

/// A link can do without RDMA queue pairs, and then payloads stream.
void link::make_pairs() {
  const host& home = context_.home();
  rail_pairs_ =
      pair_rails(our_ports_, their_ports_, home.name_of(context_.self) < home.name_of(peer_));
  if (rail_pairs_.empty()) throw std::runtime_error("no two of our ports are up and on one subnet");
  frames_.emplace(context_.rails[rail_pairs_[0].ours], peer_, their_ports_[rail_pairs_[0].theirs]);
  // Packets of an earlier connection between queue pairs of these numbers may still be about.
  first_packet_ = randombytes_uniform(1 << 24);
  pair_numbers ours{first_packet_, frames_->number(), {}};
  for (std::size_t index = 0; index < rail_pairs_.size(); ++index) {
    const auto [here, there] = rail_pairs_[index];
    if (!context_.rails[here].has_room_to_spare()) break;
    try {
      rdma_pairs_.at(index) = std::make_unique<rdma_queue_pair>(
          *context_.memory, context_.rails[here], there, their_ports_[there]);
      ours.for_copies.at(index) = rdma_pairs_.at(index)->number();
    } catch (const std::system_error&) {
      break;
    }
  }
  stage_ = stage::awaiting_numbers;
  context_.home().set_polled(true);
  context_.control.say(peer_, setup_message::numbers, 0, payload_for(ours));
}

void link::connect_pairs(const pair_numbers& theirs) {
  expect(stage_ == stage::awaiting_numbers);
  const auto route_of = [&](std::size_t index) {
    return route{context_.settings, context_.peer_timeout, their_ports_[rail_pairs_[index].theirs],
                 first_packet_, theirs.first_packet};
  };
  frames_->connect(route_of(0), theirs.for_frames);
  for (std::size_t index = 0; index < rail_pairs_.size(); ++index) {
    std::unique_ptr<rdma_queue_pair>& each = rdma_pairs_.at(index);
    if (theirs.for_copies.at(index) == 0) each.reset();
    try {
      if (each) each->connect(route_of(index), theirs.for_copies.at(index));
    } catch (const std::system_error& failure) {
      each->fail(failure.what());
    }
  }
  stage_ = stage::awaiting_connection;
  context_.control.say(peer_, setup_message::connected);
}

void link::probe() {
  expect(stage_ == stage::awaiting_connection);
  stage_ = stage::probing;
  frames_->probe();
}

void link::finish_probe() {
  stage_ = stage::awaiting_ready;
  context_.control.say(peer_, setup_message::ready);
  become_ready();
}

void link::become_ready() {
  if (stage_ != stage::awaiting_ready || !peer_is_ready_) return;
  stage_ = stage::ready;
  is_awaited_ ? context_.home().connected(peer_, {}) : context_.home().called_by(peer_);
}

void link::decline(std::string cause) {
  stage_ = stage::declined;
  ending_ = {false, std::move(cause)};
  context_.control.hang_up(peer_);
  drop_rdma_pairs();
  frames_.reset();
  context_.home().declined(peer_, ending_.cause);
}

} // namespace herald::transport::verbs
