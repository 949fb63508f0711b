#pragma once

#include <filesystem>

#include "actors/client/checkpoint/archive.hpp"

namespace herald::actors::checkpoint {

/// An archive in a directory that all ranks share: `wave-N/rank-R`, and `wave-N/manifest`, which
/// comes last and by a rename. It keeps the two newest complete checkpoints, and touches no other
/// names.
class folder final : public archive {
public:
  /// A relative path is resolved now.
  explicit folder(const std::filesystem::path& root);

  std::uint64_t open_checkpoint() override;
  void save(const part& saved) override;
  void commit(const checkpoint_label& label) override;
  void discard(std::uint64_t number) noexcept override;

private:
  std::filesystem::path place_of(std::uint64_t number) const;

  std::filesystem::path root_;
};

struct stored_checkpoint {
  std::filesystem::path place;
  checkpoint_label label;

  /// Throws a `failure` that names the file.
  part read(std::uint32_t rank) const;
};

/// The newest complete checkpoint in a folder, or the checkpoint whose own directory this is.
/// Throws `failure`.
stored_checkpoint find_checkpoint(const std::filesystem::path& where);

} // namespace herald::actors::checkpoint
