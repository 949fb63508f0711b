#pragma once

#include <map>
#include <mutex>

#include <herald/metrics.hpp>

#include "memory/counters/counter_page.hpp"

namespace herald::detail {

/// The counters and actors that a program has added to its runtime's page. Any thread may call it.
class program_metrics {
public:
  explicit program_metrics(memory::counter_page& page) : page_(page) {}

  result<counter> add_counter(const counter_options& options);
  result<actor_metrics> add_actor(std::string_view name);

private:
  memory::counter_page& page_;
  std::mutex mutex_;
  std::map<std::string, metric_kind, std::less<>> kinds_;
  std::map<std::pair<std::string, std::string>, std::shared_ptr<memory::counter_row>> counters_;
};

} // namespace herald::detail
