#pragma once

#include <cstring>

#include "tests/simulator/cluster.hpp"

namespace herald::test::simulator {

using actors::action;
using actors::outcome;

/// An operation with its buffer, and a check that it completes once.
struct transfer {
  void send(actors::core& core, const actors::communicator& comm, int to, std::uint64_t tag,
            bytes payload, action kind = action::send) {
    data = std::move(payload);
    comm.aim(work, to, tag);
    start(core, kind);
  }

  void receive(actors::core& core, const actors::communicator& comm, int from, std::uint64_t tag,
               std::size_t room) {
    data.resize(room);
    comm.expect(work, from, tag, 0);
    if (from == actors::any_source) comm.guard(work);
    start(core, action::receive);
  }

  void start(actors::core& core, action kind) {
    work.kind = kind;
    work.data = {data.data(), data.size()};
    core.start(work);
  }

  bytes received() const {
    return {data.begin(), data.begin() + static_cast<std::ptrdiff_t>(work.bytes_received())};
  }

  /// Its owner has it back. A runtime that reads it now gets nonsense, and a write will show.
  void reclaim() {
    std::ranges::fill(data, poison);
    std::ranges::fill(std::as_writable_bytes(std::span(&work, 1)), poison);
    is_reclaimed = true;
  }

  void check_untouched() const {
    const auto is_poison = [](std::byte each) { return each == poison; };
    require(!is_reclaimed || (std::ranges::all_of(data, is_poison) &&
                              std::ranges::all_of(std::as_bytes(std::span(&work, 1)), is_poison)),
            "an operation was touched after its completion");
  }

  static constexpr std::byte poison{0xa5};

  actors::operation work;
  bytes data;
  bool is_reclaimed = false;
};

/// Sizes on both sides of every limit in a `blueprint`.
inline std::size_t any_size(dice& luck) {
  return luck.below(std::size_t{1} << luck.below(12));
}

/// A message that says which it is, and that no other is like.
inline bytes numbered(std::uint32_t number, std::size_t padding) {
  bytes data = noise(sizeof number + padding, number);
  std::memcpy(data.data(), &number, sizeof number);
  return data;
}

inline std::uint32_t number_on(std::span<const std::byte> data) {
  std::uint32_t number = 0;
  require(data.size() >= sizeof number, "a message is too short");
  std::memcpy(&number, data.data(), sizeof number);
  require(std::ranges::equal(data, numbered(number, data.size() - sizeof number)),
          "a message has a wrong byte");
  return number;
}

inline constexpr std::size_t room_for_any = (1 << 11) + sizeof(std::uint32_t);

} // namespace herald::test::simulator
