#pragma once

#include <mutex>

#include "actors/metrics/identity.hpp"
#include "actors/network/network.hpp"
#include "actors/operations/communicator.hpp"
#include "transport/bootstrap/bootstrap.hpp"

namespace herald::actors {

/// Tells those who watch a runtime whose it is, and which communicators it has. Any thread may call
/// it.
class identity_writer {
public:
  identity_writer(memory::counter_page& page, const transport::job_place& place,
                  std::string_view label, time_point now);

  /// Shows this rank as starting until all have. In a job on several hosts it then notes the way to
  /// a few of them.
  void await_job(const network& net, transport::bootstrap& job);
  void mark_running();
  void mark_ended();
  void set_one_caller(bool one_caller);

  /// Shows a communicator, and how many collectives it has begun, for as long as a copy of it
  /// lives. It must have no copy yet.
  communicator publish(communicator comm, std::string_view name) const;
  static void rename(const communicator& comm, std::string_view name);

private:
  template <class Change>
  void change(Change apply);

  memory::counter_page& page_;
  const memory::row_shape communicators_;
  std::mutex mutex_;
  identity who_;
};

} // namespace herald::actors
