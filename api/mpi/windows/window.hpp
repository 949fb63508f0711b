#pragma once

#include "api/mpi/communicators/communicator.hpp"
#include "api/mpi/windows/epochs.hpp"
#include "api/mpi/windows/shared_block.hpp"

namespace herald::mpi {
namespace windows {

/// Apart from its window, since requests may outlast that.
struct window_errors final : error_owner {
  window_errors() : error_owner(object_kind::window, {}) {}

  void* own_handle() const override { return handle; }

  MPI_Win handle = MPI_WIN_NULL;
};

/// A region of the core's, and what MPI keeps beside it.
struct window {
  /// Collective over `parent`.
  window(const communicator& parent, int how_made, const actors::part_options& own,
         std::optional<shared_block> block);

  int size() const { return memory.comm().members.size(); }

  /// Fails the call for a rank that is not the window's. Returns false for `MPI_PROC_NULL`.
  bool has_target(int rank, const char* name) const {
    if (memory.comm().members.contains(rank)) [[likely]]
      return true;
    if (rank != MPI_PROC_NULL)
      fail(MPI_ERR_RANK, "{} is {}, but the window's ranks are 0 to {}", name, rank, size() - 1);
    return false;
  }

  const std::optional<shared_block> shared; ///< Of a shared window. It outlasts `memory`.
  actors::region memory;
  epochs sync{memory, shared.has_value()};

  // The predefined attributes, which the program is given pointers to.
  const int flavor;
  const MPI_Aint bytes;
  const int disp_unit;
  void* base = nullptr;

  const std::shared_ptr<window_errors> errors = std::make_shared<window_errors>();
  const std::shared_ptr<session> origin;
  attribute_set<MPI_Win> attributes;
  std::mutex mutex; ///< Guards the next two.
  std::string name;
  info_object hints;
};

extern constinit handle_table<MPI_Win, std::unique_ptr<window>> open_windows;

inline window& window_of(MPI_Win handle) {
  const std::unique_ptr<window>* found = open_windows.find(handle);
  if (found == nullptr) [[unlikely]]
    fail_handle(MPI_ERR_WIN, "win", handle == MPI_WIN_NULL, "MPI_WIN_NULL");
  return **found;
}

/// Adds those of `given` that apply to windows.
void adopt_hints(window& subject, const info_object& given);

/// What the hints ask of allocated memory, or 1.
std::size_t alignment_in(const info_object& hints);

} // namespace windows

void close_windows();

} // namespace herald::mpi
