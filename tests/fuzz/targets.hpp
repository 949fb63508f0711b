#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "memory/os/descriptor.hpp"
#include "tests/simulator/script.hpp"

namespace herald::test::fuzz {

using simulator::require;

/// A parser, and what must hold whatever it is given.
struct target {
  std::string_view name;
  void (*run)(std::string_view input);
  std::vector<std::string> (*samples)(); ///< Sound inputs to start from.
};

extern const target frames, stream, handshake, pmi, hosts, checkpoints, options, files, placement,
    settings, pages, layouts, datagrams, streamed, messages;

inline constexpr std::array all_targets{&frames,      &stream,  &handshake, &pmi,       &hosts,
                                        &checkpoints, &options, &files,     &placement, &settings,
                                        &pages,       &layouts, &datagrams, &streamed,  &messages};

inline const target& target_named(std::string_view name) {
  for (const target* each : all_targets) {
    if (each->name == name) return *each;
  }
  throw std::invalid_argument("there is no such target");
}

/// Takes a choice off the front of the input, or 0 if that is used up.
inline std::size_t take_byte(std::string_view& input) {
  if (input.empty()) return 0;
  const auto byte = static_cast<unsigned char>(input.front());
  input.remove_prefix(1);
  return byte;
}

inline std::string_view take_bytes(std::string_view& input, std::size_t count) {
  const std::string_view taken = input.substr(0, count);
  input.remove_prefix(taken.size());
  return taken;
}

/// Runs a parser that may refuse its input, but only in the way that it promises.
template <class Refusal, class Parser>
void allowing(Parser parse) {
  try {
    parse();
  } catch (const Refusal&) { // NOLINT(bugprone-empty-catch): that is the promise kept.
  }
}

/// Neither end blocks.
struct socket_pair {
  socket_pair() { std::tie(ours, theirs) = memory::socket_pair(SOCK_STREAM | SOCK_NONBLOCK); }

  memory::descriptor ours;
  memory::descriptor theirs;
};

inline void feed(int socket, std::string_view data) {
  ::send(socket, data.data(), data.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
}

} // namespace herald::test::fuzz
