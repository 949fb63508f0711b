#pragma once

#include "transport/tcp/socket.hpp"

namespace herald::transport::tcp {

/// Which connections stay encrypted after their handshake. Both ends must allow any other.
enum class encryption {
  automatic, ///< All but those within one host.
  always,
  off,
};

struct options {
  encryption privacy = encryption::automatic;
  interface_choice interfaces;
  port_range ports;

  /// How long a peer's host may be silent.
  clock::duration peer_timeout{};

  /// How long a connection may take to become a link.
  clock::duration connect_timeout{};

  /// Whether small frames may be held back. That needs a thread which sends them in the end.
  bool may_hold = false;

  /// Whether closing waits without limit for a living rank to take what it has been sent.
  bool outwaits_ranks = false;

  /// Beyond so many links that could be closed, those are that stay unused for `idle_time`.
  std::size_t max_idle_links = SIZE_MAX;
  clock::duration idle_time{};

  /// How many addresses it listens at. More would not fit a launcher's value.
  std::size_t max_addresses = 12;
};

} // namespace herald::transport::tcp
