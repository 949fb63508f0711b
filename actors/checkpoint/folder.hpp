#pragma once

#include <filesystem>

#include "actors/checkpoint/archive.hpp"

namespace herald::actors::checkpoint {

/// An archive in a directory that all ranks share: `wave-N/rank-R`, and `wave-N/manifest`, which
/// comes last and by a rename. It keeps the two newest complete waves, and touches no other names.
class folder final : public archive {
public:
  /// A relative path is resolved now.
  explicit folder(const std::filesystem::path& root);

  std::uint64_t open_wave() override;
  void save(const part& saved) override;
  void commit(const wave_label& wave) override;
  void discard(std::uint64_t number) noexcept override;

private:
  std::filesystem::path place_of(std::uint64_t number) const;

  std::filesystem::path root_;
};

struct stored_wave {
  std::filesystem::path place;
  wave_label label;

  /// Throws a `failure` that names the file.
  part read(std::uint32_t rank) const;
};

/// The newest complete wave in a folder, or the wave whose own directory this is. Throws `failure`.
stored_wave find_wave(const std::filesystem::path& where);

} // namespace herald::actors::checkpoint
