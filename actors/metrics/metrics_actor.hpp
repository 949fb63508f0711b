#pragma once

#include <string>

#include "actors/directory.hpp"
#include "actors/metrics/http_endpoint.hpp"
#include "actors/metrics/survey_draft.hpp"

namespace herald::actors {

/// The actor that keeps the counter page's survey up to date. Scheduling it asks for a new one.
///
/// It also owns the HTTP endpoint. Counters need none of its help: each actor writes its own, where
/// tools can read them.
class metrics_actor final : public actor {
public:
  using letters = letter_list<>;

  /// `endpoint` may be null.
  metrics_actor(board& notices, const directory& actors, std::unique_ptr<http_endpoint> endpoint);

  void on_stop() noexcept override {
    if (endpoint_) endpoint_->stop();
  }

private:
  void resume() override;
  void begin_draft(const wait_list::entry* first);

  const directory& actors_;
  std::unique_ptr<http_endpoint> endpoint_;
  survey_draft draft_;
  std::string encoded_;
  memory::counter surveys_;
};

} // namespace herald::actors
