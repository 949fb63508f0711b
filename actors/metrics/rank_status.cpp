#include "actors/metrics/rank_status.hpp"

#include "memory/encoding/record_bytes.hpp"

namespace herald::actors {

std::vector<rank_status> statuses_on_host(std::string_view job) {
  std::vector<rank_status> ranks;
  for (snapshot& each : snapshots_on_host(job)) {
    thread_census threads = census_of(each.pid, each.shares_process);
    ranks.push_back({std::move(each), std::move(threads)});
  }
  return ranks;
}

std::string encode(const std::vector<rank_status>& ranks) {
  std::string bytes;
  for (const auto& [runtime, threads] : ranks) {
    memory::put_list(bytes, runtime.page);
    memory::put(bytes, runtime.pid);
    memory::put(bytes, runtime.stopped ? '1' : '0');
    memory::put_list(bytes, threads.free);
    memory::put(bytes, threads.switches_of_rest);
  }
  return bytes;
}

std::vector<rank_status> decode_statuses(std::string_view bytes) {
  std::vector<rank_status> ranks;
  for (memory::record_reader input(bytes); !input.at_end();) {
    snapshot runtime{std::string(input.take_text())};
    runtime.pid = input.take<pid_t>();
    runtime.stopped = input.take<char>() == '1';
    ranks.push_back({std::move(runtime), {input.take_list<pid_t>(), input.take<std::uint64_t>()}});
  }
  return ranks;
}

} // namespace herald::actors
