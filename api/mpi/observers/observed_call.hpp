#pragma once

#include <span>

#include "api/mpi/observers/leaks.hpp"
#include "api/mpi/observers/observed_transfer.hpp"

namespace herald::mpi::observers {

/// Starts what the launcher and the settings ask for, once the runtime is running.
void start_observing(actors::core& runtime, bool checks_calls);

/// One call of the program's, for the profile, the trace and the checks. The generated code tells
/// it the arguments that matter, and then has `begin`, the entry point and `end` follow each other.
///
/// The arguments have not been checked yet. What is wrong with them is left to the entry point.
class observed_call final : buffer_observer {
public:
  observed_call(const char* function, const void* return_address);
  observed_call(const observed_call&) = delete;
  observed_call& operator=(const observed_call&) = delete;
  ~observed_call();

  // The data of a send, a receive, or an access to a window or a file. `peer` may be MPI_PROC_NULL.
  void reads(const void* base, MPI_Count count, MPI_Datatype type, int peer);
  void writes(const void* base, MPI_Count count, MPI_Datatype type, int peer);
  void moves_partitions(int partitions, MPI_Count count, MPI_Datatype type, int peer);

  // These follow the above.
  void sends_to(int dest, int tag, MPI_Comm comm);
  void receives_from(int source, MPI_Comm comm);
  void receives_message(const MPI_Message* message);
  void accesses(MPI_Win win, int target);

  void completes_accesses(MPI_Win win, std::optional<int> target = {});

  /// It may replace MPI_STATUS_IGNORE.
  void gives_status(MPI_Status*& status);

  void makes_request(const MPI_Request* request, bool is_persistent);
  void starts(int count, const MPI_Request* requests);
  void makes(handle_kind kind, const void* handle);
  void frees(handle_kind kind, const void* handle);
  void ends_mpi() { ends_mpi_ = true; }

  void begin();
  int end(int code);

private:
  void note(const memory::buffer& data, use how) override;
  void note_part_in_place(std::size_t bytes) override;
  void note_data(const void* base, MPI_Count count, MPI_Datatype type, use how);
  void receives_on(const comm_ref* comm);
  std::size_t follow_data();
  std::size_t follow_request();
  void follow_handles() const;
  void stop_clock();

  const visited_site site_;
  observed_call* const outer_; ///< The call that has run the callback which makes this one.
  std::int64_t begun_ns_ = 0;
  std::int64_t ended_ns_ = 0;
  std::int64_t inner_ns_ = 0;

  transfer moved_;
  definition_ref read_type_;
  std::optional<std::pair<std::uintptr_t, int>> access_; ///< Its window and its target.
  MPI_Status* status_ = nullptr;
  MPI_Status own_status_;
  const MPI_Request* made_request_ = nullptr;
  bool is_persistent_ = false;
  std::span<const MPI_Request> started_;
  std::array<std::pair<handle_kind, const void*>, 2> made_{};
  std::optional<std::pair<handle_kind, std::uintptr_t>> freed_;
  bool ends_mpi_ = false;
};

} // namespace herald::mpi::observers
