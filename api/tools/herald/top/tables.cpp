#include "api/tools/herald/top/tables.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "api/tools/watch/formatting.hpp"

namespace herald::tools::top {
namespace {

using watch::bytes_text;
using watch::count_text;

/// Rounds up, so that what moves at all is never shown as 0.
std::uint64_t whole(double rate) {
  return static_cast<std::uint64_t>(std::ceil(rate));
}

/// Times are sampled, and several threads may add to one, so a share is held to 100.
std::string percent(double share) {
  return fmt::format("{:.0f}%", 100 * std::min(share, 1.0));
}

std::string time_or_dash(nanoseconds time) {
  return time.count() > 0 ? watch::time_text(time) : "-";
}

style style_of(rank_reading::state now) {
  switch (now) {
    case rank_reading::state::running: return style::good;
    case rank_reading::state::stopped: return style::alarm;
    case rank_reading::state::over: return style::faint;
    default: return style::plain;
  }
}

line rank_row(unsigned rank, const rank_history& history, alphabet letters) {
  const auto& [before, now] = history;
  const auto rate = [&](std::uint64_t from, std::uint64_t to) {
    return whole(history.per_second(from, to));
  };
  return line(std::to_string(rank))
      .add(std::to_string(now.pid))
      .add(showable(now.doing, letters), style_of(now.now))
      .add(percent(history.per_second(before.waited_ns, now.waited_ns) / 1e9))
      .add(count_text(rate(before.sent.messages, now.sent.messages)))
      .add(bytes_text(rate(before.sent.bytes, now.sent.bytes)))
      .add(count_text(rate(before.received.messages, now.received.messages)))
      .add(bytes_text(rate(before.received.bytes, now.received.bytes)))
      .add(count_text(now.posted))
      .add(count_text(now.unexpected.messages))
      .add(bytes_text(now.unexpected.bytes))
      .add(time_or_dash(now.oldest_unexpected))
      .add(count_text(rate(before.credit_stalls, now.credit_stalls)));
}

line actor_row(const actor_reading& now, const rank_history& history, alphabet letters) {
  const auto found = std::ranges::find(history.before.actors, now.name, &actor_reading::name);
  const actor_reading before = found != history.before.actors.end() ? *found : actor_reading{};
  const double lent = history.per_second(before.lent, now.lent);
  const double all =
      lent + history.per_second(before.mailed + before.letters, now.mailed + now.letters);
  return line(showable(now.name, letters))
      .add(count_text(whole(all)))
      .add(all > 0 ? percent(lent / all) : "-")
      .add(percent(history.per_second(before.busy_ns, now.busy_ns) / 1e9))
      .add(count_text(now.mailbox_depth))
      .add(count_text(now.mailbox_peak))
      .add(time_or_dash(now.longest_turn));
}

/// The bound of the bucket that holds that share of the calls which have ended between two
/// readings.
std::string latency_text(const handler_reading& before, const handler_reading& now,
                         const std::vector<std::uint64_t>& bounds, double share) {
  std::vector<std::uint64_t> so_far;
  for (std::size_t i = 0; i < now.latencies.size(); ++i) {
    const std::uint64_t earlier = i < before.latencies.size() ? before.latencies[i] : 0;
    so_far.push_back((i != 0 ? so_far.back() : 0) + now.latencies[i] - earlier);
  }
  if (so_far.empty() || so_far.back() == 0) return "-";
  const auto place = static_cast<std::size_t>(
      std::ranges::lower_bound(so_far, whole(share * static_cast<double>(so_far.back()))) -
      so_far.begin());
  return place < bounds.size() ? watch::time_text(nanoseconds(bounds[place])) : "longer";
}

line handler_row(const handler_reading& now, const rank_history& history, alphabet letters) {
  const auto found = std::ranges::find(history.before.handlers, now.name, &handler_reading::name);
  handler_reading before = found != history.before.handlers.end() ? *found : handler_reading{};
  double error_rate = 0;
  std::string errors;
  for (const auto& [code, count] : now.errors) {
    const double rate = history.per_second(before.errors[code], count);
    error_rate += rate;
    if (rate > 0)
      errors += fmt::format("{}{} {}", errors.empty() ? "" : ", ", code, count_text(whole(rate)));
  }
  return line(showable(now.name, letters))
      .add(count_text(whole(history.per_second(before.calls, now.calls))))
      .add(count_text(whole(error_rate)), error_rate > 0 ? style::alarm : style::plain)
      .add(count_text(now.running))
      .add(count_text(now.waiting))
      .add(latency_text(before, now, history.latest.latency_bounds, 0.5))
      .add(latency_text(before, now, history.latest.latency_bounds, 0.99))
      .add(showable(errors.empty() ? "-" : errors, letters));
}

/// Keeps a table's headings, and the page of its rows that holds the row `wanted`.
lines page_of(lines all, std::size_t wanted, std::size_t height, std::string_view things) {
  if (all.size() <= height) return all;
  const std::size_t rows = all.size() - 1;
  const std::size_t shown = std::max<std::size_t>(height, 3) - 2;
  const std::size_t first = std::min(wanted / shown * shown, rows - shown);
  lines page{all.front()};
  for (std::size_t i = 0; i < shown; ++i) page.push_back(std::move(all[1 + first + i]));
  page.emplace_back(fmt::format("{} of {} {}", shown, rows, things), style::faint);
  page.resize(height);
  return page;
}

} // namespace

lines rank_table(const job_history& job, std::optional<unsigned> selected, area room,
                 alphabet letters) {
  static const std::vector<column> columns{
      {"RANK", 13},     {"PID", 6},    {"DOING", 12, true}, {"WAIT", 8},   {"SENT/s", 11},
      {"  BYTES/s", 9}, {"RECV/s", 5}, {"  BYTES/s", 2},    {"POSTED", 7}, {"UNEXP", 10},
      {"    BYTES", 1}, {"OLDEST", 4}, {"STALLS/s", 3}};
  lines rows;
  std::size_t place = 0;
  for (const auto& [rank, history] : job.ranks) {
    if (rank == selected) place = rows.size();
    rows.push_back(rank_row(rank, history, letters));
  }
  lines all = table(columns, rows, room.width);
  if (selected) all[1 + place] = line(all[1 + place].text(), style::selected);
  return page_of(std::move(all), place, room.height, "ranks");
}

lines call_table(unsigned rank, const rank_history& history, area room, alphabet letters) {
  const std::string heading = fmt::format("WAITS OF RANK {}", rank);
  const std::vector<column> columns{
      {heading, 4, true}, {"WAIT", 3}, {"WAITS/s", 1}, {"    IN ALL", 2}};
  std::multimap<std::pair<double, std::uint64_t>, line, std::greater<>> by_wait;
  for (const auto& [name, now] : history.latest.calls) {
    const auto found = history.before.calls.find(name);
    const call_reading before =
        found != history.before.calls.end() ? found->second : call_reading{};
    const double share = history.per_second(before.waited_ns, now.waited_ns) / 1e9;
    by_wait.emplace(std::pair(share, now.waited_ns),
                    line(showable(name, letters))
                        .add(percent(share))
                        .add(count_text(whole(history.per_second(before.waits, now.waits))))
                        .add(time_or_dash(nanoseconds(now.waited_ns))));
  }
  lines rows;
  for (auto& [wait, row] : by_wait) rows.push_back(std::move(row));
  return page_of(table(columns, rows, room.width), 0, room.height, "calls");
}

lines actor_table(unsigned rank, const rank_history& history, area room, alphabet letters) {
  const std::string heading = fmt::format("ACTORS OF RANK {}", rank);
  const std::vector<column> columns{{heading, 7, true}, {" MSGS/s", 6}, {"LENT", 3},   {"BUSY", 5},
                                    {"MAIL", 4},        {"PEAK", 1},    {"LONGEST", 2}};
  lines rows;
  for (const actor_reading& each : history.latest.actors)
    rows.push_back(actor_row(each, history, letters));
  return page_of(table(columns, rows, room.width), 0, room.height, "actors");
}

lines handler_table(unsigned rank, const rank_history& history, area room, alphabet letters) {
  if (history.latest.handlers.empty() || room.height == 0) return {};
  const std::string heading = fmt::format("HANDLERS OF RANK {}", rank);
  const std::vector<column> columns{{heading, 8, true}, {"CALLS/s", 7},      {"ERRORS/s", 6},
                                    {"RUNNING", 5},     {"WAITING", 4},      {"   P50", 2},
                                    {"   P99", 3},      {"BY CODE", 1, true}};
  lines rows;
  for (const handler_reading& each : history.latest.handlers)
    rows.push_back(handler_row(each, history, letters));
  return page_of(table(columns, rows, room.width), 0, room.height, "handlers");
}

} // namespace herald::tools::top
