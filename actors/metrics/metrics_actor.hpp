#pragma once

#include <optional>
#include <string>

#include "actors/metrics/http_endpoint.hpp"
#include "actors/metrics/inquiry_server.hpp"
#include "actors/metrics/options.hpp"
#include "actors/network/network.hpp"
#include "actors/network/watch_set.hpp"
#include "actors/operations/snapshot_draft.hpp"
#include "actors/progress/wait_list.hpp"
#include "transport/bootstrap/bootstrap.hpp"

namespace herald::actors {

/// The actor that keeps the counter page's wait snapshot up to date, and exports the page.
/// Scheduling it asks for a new wait snapshot.
///
/// Counters need none of its help: each actor writes its own, where tools can read them.
class metrics_actor final : public actor {
public:
  using control = control_messages<inquiry>;

  struct setup {
    const metrics_options& options;
    const transport::job_place& place;
    const watch_set& watches;
    const thread_starter& start_thread;
    const log_sink& log;
  };

  /// A draft goes to `first_stop`, and on from there to the request handlers.
  metrics_actor(kernel& shared, wait_list& waiters, const port<take_wait_snapshot>& first_stop,
                const setup& how);

  void receive(const inquiry& message) {
    message.remote ? inquiries_.answer(*message.remote) : inquiries_.answer_local_tools();
  }

  void on_stop() noexcept override {
    if (endpoint_) endpoint_->stop();
  }

private:
  void resume() override;
  void begin_draft(const wait_list::entry* first);
  void finish_draft();

  wait_list& waiters_;
  const port<take_wait_snapshot> first_stop_;
  inquiry_server inquiries_;
  std::optional<http_endpoint> endpoint_;
  snapshot_draft draft_;
  std::string encoded_;
  memory::counter snapshots_;
};

} // namespace herald::actors
