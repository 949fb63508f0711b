#pragma once

#include "api/mpi/files/converter.hpp"

namespace herald::mpi::files {

/// A call's data as the bytes that the file holds, in order. Plain native data is used where it
/// lies. Any other passes through a staging buffer, in the portions that are asked for.
class stream {
public:
  stream() = default;

  /// Checks the arguments, and keeps the datatype past MPI_Type_free.
  stream(direction way, const void* buf, MPI_Count count, MPI_Datatype datatype,
         const representation& form);

  std::size_t size() const { return converter_ ? converter_->file_bytes() : native_.size; }

  /// A good size for a portion.
  std::size_t step() const { return staged() ? step_bytes : SIZE_MAX; }

  /// For a write: the next bytes, valid until the next call.
  std::span<const std::byte> produce(std::size_t bytes);

  /// For a read: where the next bytes go. `consume` then says how many have come.
  std::span<std::byte> room(std::size_t bytes);
  void consume(std::size_t bytes);

  /// Sees that those three run no user's code: a write converts now, and a read in `catch_up`.
  void keep_users_code_here();
  bool postponed() const { return postponed_; }
  void catch_up();

  /// The packed bytes of native data that have been produced or consumed.
  std::size_t moved() const { return converter_ ? converter_->converted() : copied_; }

private:
  /// This stays in the cache between its conversion and the kernel's copy.
  static constexpr std::size_t step_bytes = 1 << 20;

  bool staged() const { return converter_ || !native_.contiguous(); }
  std::span<std::byte> extend(std::size_t bytes);
  void stage(std::size_t bytes);

  direction way_ = direction::read;
  memory::buffer native_;
  definition_ref type_;
  std::unique_ptr<converter> converter_;
  std::size_t copied_ = 0;
  bool postponed_ = false;

  // The file's bytes from `first_` to `end_` are waiting here.
  std::vector<std::byte> staging_;
  std::size_t first_ = 0;
  std::size_t end_ = 0;
};

} // namespace herald::mpi::files
