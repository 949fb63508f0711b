#pragma once

// The bytes of a checkpoint's files. docs/checkpoints.md describes them, and every later release
// must be able to read them.

#include <functional>
#include <stdexcept>

#include "actors/protocols/checkpoint/recording.hpp"

namespace herald::actors::checkpoint {

/// A checkpoint could not be taken or read. The message says why.
struct failure : std::runtime_error {
  using runtime_error::runtime_error;
};

/// All of a checkpoint's files bear the same.
struct checkpoint_label {
  std::uint64_t number = 0;
  std::uint64_t stamp = 0; ///< Random, so that files from two checkpoints of one number do not mix.
  std::uint32_t ranks = 0;

  friend bool operator==(const checkpoint_label&, const checkpoint_label&) = default;
};

/// What one rank saves.
struct part {
  checkpoint_label label;
  std::uint32_t rank = 0;
  std::string state;
  std::vector<saved_message> messages;

  friend bool operator==(const part&, const part&) = default;
};

/// Takes a file's bytes, piece by piece.
using byte_sink = std::function<void(std::string_view)>;

void encode(const checkpoint_label& manifest, const byte_sink& out);
void encode(const part& saved, const byte_sink& out);

/// These throw a `failure` whose message can follow the file's name.
checkpoint_label decode_manifest(std::string_view bytes);
part decode_part(std::string_view bytes);

} // namespace herald::actors::checkpoint
