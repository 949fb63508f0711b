#include "api/mpi/tools/counter_readings.hpp"

#include "api/mpi/tools/interface.hpp"
#include "api/start.hpp"

namespace herald::mpi {
namespace {

// Copies of pages, each empty until it is made.
std::string rehearsed;
std::string last;

/// Before MPI_Init there is no counter page. Actors describe their metrics as they start, so this
/// starts a runtime and stops it again. They are a job of their own with no thread. They ignore the
/// environment, whose settings may name ports and files that belong to the real runtime.
std::string rehearse() {
  config::loaded defaults;
  for (const config::setting& row : config::all_settings())
    row.apply(defaults.values, row.default_value);
  defaults.values.progress.mode = actors::progress_mode::manual;
  return start_core(defaults, transport::make_job_of_one(), warn_on_stderr, recording::never)
      ->counters()
      .capture();
}

} // namespace

memory::page_content read_counters(std::string_view only) {
  if (const actors::core* runtime = watched_core())
    return memory::decode_page(runtime->counters().capture(), only);
  return last.empty() ? memory::page_content{} : memory::decode_page(last, only);
}

memory::page_content read_metric_names() {
  if (watched_core() != nullptr || !last.empty()) return read_counters();
  if (rehearsed.empty()) rehearsed = rehearse();
  return memory::decode_page(rehearsed);
}

void keep_last_reading() {
  last = watched_core()->counters().capture();
}

} // namespace herald::mpi
