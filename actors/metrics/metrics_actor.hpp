#pragma once

#include <optional>
#include <string>

#include "actors/directory.hpp"
#include "actors/metrics/http_endpoint.hpp"
#include "actors/metrics/inquiry_desk.hpp"
#include "actors/metrics/survey_draft.hpp"

namespace herald::actors {

/// The actor that keeps the counter page's survey up to date, and exports the page. Scheduling it
/// asks for a new survey.
///
/// Counters need none of its help: each actor writes its own, where tools can read them.
class metrics_actor final : public actor {
public:
  using letters = letter_list<inquiry>;

  metrics_actor(board& notices, const directory& actors, const core_options& options,
                const std::string& job, const thread_starter& start_thread);

  void receive(const inquiry& letter) { desk_.answer(letter.reply); }

  void on_stop() noexcept override {
    if (endpoint_) endpoint_->stop();
  }

private:
  void resume() override;
  void begin_draft(const wait_list::entry* first);

  const directory& actors_;
  inquiry_desk desk_;
  std::optional<http_endpoint> endpoint_;
  survey_draft draft_;
  std::string encoded_;
  memory::counter surveys_;
};

} // namespace herald::actors
