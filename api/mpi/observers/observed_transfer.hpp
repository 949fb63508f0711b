#pragma once

#include "api/mpi/observers/buffers_in_flight.hpp"
#include "api/mpi/observers/type_check.hpp"
#include "api/mpi/requests/request.hpp"

namespace herald::mpi::observers {

/// The data that one call moves, or that its request does each time it is started.
struct transfer {
  /// What the profile counts when it starts. A receive's bytes are known only when it ends.
  std::size_t known_bytes() const { return read_bytes.value_or(is_receive ? 0 : written_bytes); }
  bool counts_on_arrival() const { return is_receive && !read_bytes; }

  std::optional<std::size_t> read_bytes;
  std::size_t written_bytes = 0;
  bool is_receive = false;

  // These are set only if calls are checked.
  std::shared_ptr<call_buffers> buffers;
  std::optional<sent_message> outgoing;
  comm_ref incoming_comm;
  definition_ref incoming_type;
};

void add_bytes(actors::site_totals& totals, std::size_t bytes);

/// Follows a request, so that what shows at its end goes to the call that has started it.
class observed_request final : public request_observer {
public:
  observed_request(MPI_Request handle, transfer moved, const call_site& made_at,
                   bool is_persistent);

  /// Null unless the request exists, and is observed.
  static observed_request* of(MPI_Request handle);

  /// For a persistent one, before and after the call that starts it.
  void before_start(bool is_one_of_several) const;
  std::size_t after_start(const visited_site& by);

  const std::shared_ptr<flight>& buffers_in_flight() const { return flight_; }

  void on_complete(const request& done) override;

  /// The program has freed it, and so can no longer be told when its buffers are its own again.
  void forget();

private:
  const std::uintptr_t handle_;
  const transfer moved_;
  const call_site& made_at_;
  const bool is_persistent_;
  actors::site_totals* totals_ = nullptr; ///< Of the call that has started it, until it completes.
  std::shared_ptr<flight> flight_;
};

} // namespace herald::mpi::observers
