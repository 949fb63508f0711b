#include "api/tools/watch/timeline.hpp"

#include <limits>
#include <map>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "actors/metrics/trace_file.hpp"
#include "memory/encoding/record_bytes.hpp"
#include "memory/encoding/text.hpp"

namespace herald::watch {
namespace {

using actors::event;
using actors::record_head;

std::string json_text(std::string_view text) {
  return nlohmann::json(memory::valid_utf8(text)).dump();
}

std::string microseconds(std::int64_t nanoseconds) {
  return fmt::format("{}.{:03}", nanoseconds / 1000, nanoseconds % 1000);
}

/// It keeps nothing of an event, so a trace of any length takes little memory.
class timeline {
public:
  timeline(std::FILE* file, const std::vector<actors::stored_records>& traces,
           const job_profile& calls)
      : file_(file), calls_(calls) {
    for (const actors::stored_records& each : traces) {
      // A host's ranks share one reading of its clocks, so that their order is exact.
      const std::int64_t epoch =
          epochs_.try_emplace(each.head.host, each.head.epoch_ns).first->second;
      origin_ = std::min(origin_, epoch + each.head.begun_ns);
    }
    for (const job_profile::rank_calls& each : calls.ranks)
      profiles_[{each.head.job_key, each.head.rank}] = &each;
  }

  void add(const actors::stored_records& trace) {
    rank_ = trace.head;
    shift_ = epochs_.at(rank_.host) - origin_;
    put(R"({{"ph":"M","name":"process_name","pid":{},"args":{{"name":{}}}}})", process(),
        json_text(fmt::format("rank {} on {}", rank_.rank, memory::text_in(rank_.host))));
    sites_.clear();
    if (const auto found = profiles_.find({rank_.job_key, rank_.rank}); found != profiles_.end())
      add_sites(*found->second);
    actors::for_each_event(trace, [this](const event& each) { add(each); });
  }

private:
  struct site_names {
    std::string function = R"("MPI")";
    std::string source_line = R"("")";
  };

  /// Perfetto keeps process 0 for the kernel's idle task.
  std::uint64_t process() const { return rank_.rank + 1; }

  /// A call that has not returned is in no trace, but it is the one that a hang is about.
  void add_sites(const job_profile::rank_calls& profile) {
    for (const auto& [totals, function, where] : profile.sites) {
      sites_[totals.site] = {json_text(function), json_text(calls_.source_lines.at(where))};
      if (totals.entered_ns == 0) continue;
      add({.what = event::kind::call,
           .thread = totals.thread,
           .at_ns = totals.entered_ns,
           .duration_ns = std::max<std::int64_t>(profile.head.ended_ns - totals.entered_ns, 0),
           .number = totals.site});
    }
  }

  void add(const event& each) {
    const std::string place =
        fmt::format(R"("pid":{},"tid":{},"ts":{})", process(), each.thread,
                    microseconds(std::max<std::int64_t>(each.at_ns + shift_, 0)));
    switch (each.what) {
      case event::kind::call:
        return put(
            R"({{"ph":"X","cat":"call","name":{},{},"dur":{},"args":{{"from":{},"bytes":{}}}}})",
            sites_[each.number].function, place, microseconds(each.duration_ns),
            sites_[each.number].source_line, each.bytes);
      case event::kind::turn:
      case event::kind::wait:
        return put(R"({{"ph":"X","cat":"{}","name":{},{},"dur":{}}})",
                   each.what == event::kind::turn ? "turn" : "wait",
                   json_text(memory::text_in(each.name)), place, microseconds(each.duration_ns));
      case event::kind::sent:
        mark("send", each, place);
        return arrow(R"("ph":"s")", {rank_.job_key, rank_.rank, each.peer, each.number}, place);
      case event::kind::arrived_expected:
      case event::kind::arrived_unexpected:
        mark(each.what == event::kind::arrived_expected ? "arrive" : "arrive unexpected", each,
             place);
        return arrow(R"("ph":"f","bp":"e")", {rank_.job_key, each.peer, rank_.rank, each.number},
                     place);
      case event::kind::credit_stall: return mark("credit stall", each, place);
      case event::kind::peer_lost: return mark("link ended", each, place);
      case event::kind::none: return;
    }
  }

  /// An arrow's end needs a slice to hold on to, so this is one of a nanosecond.
  void mark(const char* name, const event& each, const std::string& place) {
    put(R"({{"ph":"X","cat":"message","name":"{}",{},"dur":0.001,)"
        R"("args":{{"peer":{},"context":{},"tag":"{}","bytes":{}}}}})",
        name, place, each.peer, each.context, each.bits, each.bytes);
  }

  /// A message is known by its job, its sender, its receiver and its number between them. Its id is
  /// a hash of those, with no more bits than a reader's doubles hold.
  void arrow(const char* end, const std::array<std::uint64_t, 4>& message,
             const std::string& place) {
    const std::string_view bytes(reinterpret_cast<const char*>(&message), sizeof message);
    put(R"({{{},"cat":"message","name":"message","id":{},{}}})", end,
        std::hash<std::string_view>()(bytes) >> 11, place);
  }

  template <class... Values>
  void put(fmt::format_string<Values...> format, Values&&... values) {
    fmt::print(file_, "{}{}", std::exchange(separator_, ",\n"),
               fmt::format(format, std::forward<Values>(values)...));
  }

  std::FILE* file_;
  const job_profile& calls_;
  const char* separator_ = "\n";
  std::map<decltype(record_head::host), std::int64_t> epochs_;
  std::int64_t origin_ = std::numeric_limits<std::int64_t>::max();
  std::map<std::pair<std::uint64_t, std::uint64_t>, const job_profile::rank_calls*> profiles_;

  // Of the rank that is being written.
  record_head rank_{};
  std::int64_t shift_ = 0;
  std::map<std::uint64_t, site_names> sites_;
};

} // namespace

void write_timeline(std::FILE* file, const std::vector<actors::stored_records>& traces,
                    const job_profile& calls) {
  fmt::print(file, R"({{"displayTimeUnit":"ns","traceEvents":[)");
  timeline all(file, traces, calls);
  for (const actors::stored_records& each : traces) all.add(each);
  fmt::print(file, "\n]}}\n");
  memory::checked(std::fflush(file), "writing the trace");
}

} // namespace herald::watch
