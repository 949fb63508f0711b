#pragma once

#include "actors/operations/completion.hpp"
#include "api/mpi/files/file_group.hpp"

namespace herald::mpi::files {

/// A file's shared pointer. It is a number in the leader's memory, which the other ranks ask for by
/// message. So it works wherever messages do, and a crash leaves nothing behind.
class shared_pointer final : actors::completion {
public:
  shared_pointer(const file_group& ranks, MPI_Offset position);

  /// No rank may be using it any more.
  ~shared_pointer() override;

  /// Moves it on, and returns where it was. Any thread of any rank may call it.
  MPI_Offset advance(MPI_Offset etypes);

  /// Collective: the same, as if the ranks took turns.
  MPI_Offset advance_in_order(MPI_Offset etypes);

  /// For the leader, while no rank uses it.
  void set(MPI_Offset position) { position_ = position; }

private:
  class server_thread;

  void listen();
  void run() override;

  const file_group& ranks_;
  std::mutex asking_; ///< Allows one request at a time, so that each thread gets its own reply.

  // The leader's.
  std::atomic<MPI_Offset> position_;
  std::shared_ptr<server_thread> server_;
  actors::operation question_;
  MPI_Offset asked_ = 0;
  std::atomic<bool> stopped_{false};
};

} // namespace herald::mpi::files
