#include "api/tools/watch/timeline.hpp"

#include <limits>
#include <map>

#include <fmt/format.h>

#include "memory/encoding/record_bytes.hpp"

namespace herald::watch {
namespace {

using actors::event;
using actors::trace;

/// Names are Herald's own, and a host's. Anything that JSON would have to escape is no part of one.
std::string plain(std::string_view name) {
  std::string text(name);
  std::ranges::replace_if(
      text, [](char each) { return each < ' ' || each > '~' || each == '"' || each == '\\'; }, '?');
  return text;
}

std::string microseconds(std::int64_t nanoseconds) {
  return fmt::format("{}.{:03}", nanoseconds / 1000, nanoseconds % 1000);
}

class timeline {
public:
  timeline(std::FILE* file, const std::vector<trace>& traces) : file_(file) {
    for (const trace& each : traces) {
      // A host's ranks share one reading of its clocks, so that their order is exact.
      const std::int64_t epoch =
          epochs_.try_emplace(host_of(each), each.head.epoch_ns).first->second;
      for (const event& one : each.events) {
        if (one.what != event::kind::none) origin_ = std::min(origin_, epoch + one.at_ns);
      }
    }
  }

  void add(const trace& rank) {
    put(R"({{"ph":"M","name":"process_name","pid":{0},"args":{{"name":"rank {1} on {2}"}}}})",
        pid_of(rank), rank.head.rank, host_of(rank));
    const std::int64_t shift = epochs_.at(host_of(rank)) - origin_;
    for (const event& each : rank.events) {
      const std::string place = fmt::format(R"("pid":{},"tid":{},"ts":{})", pid_of(rank),
                                            each.thread, microseconds(each.at_ns + shift));
      add(rank, each, place);
    }
  }

private:
  static std::string host_of(const trace& rank) { return plain(memory::text_in(rank.head.host)); }

  /// Perfetto keeps process 0 for the kernel's idle task.
  static std::uint64_t pid_of(const trace& rank) { return rank.head.rank + 1; }

  void add(const trace& rank, const event& each, const std::string& place) {
    switch (each.what) {
      case event::kind::turn:
      case event::kind::wait:
        return put(R"({{"ph":"X","cat":"{}","name":"{}",{},"dur":{}}})",
                   each.what == event::kind::turn ? "turn" : "wait",
                   plain(memory::text_in(each.name)), place, microseconds(each.duration_ns));
      case event::kind::sent:
        mark("send", each, place);
        return arrow(R"("ph":"s")", {rank.head.job_key, rank.head.rank, each.peer, each.number},
                     place);
      case event::kind::arrived_expected:
      case event::kind::arrived_unexpected:
        mark(each.what == event::kind::arrived_expected ? "arrive" : "arrive unexpected", each,
             place);
        return arrow(R"("ph":"f","bp":"e")",
                     {rank.head.job_key, each.peer, rank.head.rank, each.number}, place);
      case event::kind::credit_stall: return mark("credit stall", each, place);
      case event::kind::peer_lost: return mark("link ended", each, place);
      case event::kind::none: return; // Its rank was killed as it wrote.
    }
  }

  /// An arrow's end needs a slice to hold on to, so this is one of a nanosecond.
  void mark(const char* name, const event& each, const std::string& place) {
    put(R"({{"ph":"X","cat":"message","name":"{}",{},"dur":0.001,)"
        R"("args":{{"peer":{},"context":{},"tag":"{}","bytes":{}}}}})",
        name, place, each.peer, each.context, each.bits, each.bytes);
  }

  /// A message is known by its job, its sender, its receiver and its number between them.
  using message_key = std::array<std::uint64_t, 4>;

  void arrow(const char* end, const message_key& message, const std::string& place) {
    const auto [entry, is_new] = open_arrows_.try_emplace(message, arrows_ + 1);
    put(R"({{{},"cat":"message","name":"message","id":{},{}}})", end, entry->second, place);
    if (is_new) {
      ++arrows_;
    } else {
      open_arrows_.erase(entry);
    }
  }

  template <class... Values>
  void put(fmt::format_string<Values...> format, Values&&... values) {
    fmt::print(file_, "{}{}", std::exchange(separator_, ",\n"),
               fmt::format(format, std::forward<Values>(values)...));
  }

  std::FILE* file_;
  const char* separator_ = "\n";
  std::map<std::string, std::int64_t> epochs_;
  std::int64_t origin_ = std::numeric_limits<std::int64_t>::max();
  std::map<message_key, std::uint64_t> open_arrows_;
  std::uint64_t arrows_ = 0;
};

} // namespace

void write_timeline(std::FILE* file, const std::vector<trace>& traces) {
  fmt::print(file, R"({{"displayTimeUnit":"ns","traceEvents":[)");
  timeline all(file, traces);
  for (const trace& each : traces) all.add(each);
  fmt::print(file, "\n]}}\n");
  memory::checked(std::fflush(file), "writing the trace");
}

} // namespace herald::watch
