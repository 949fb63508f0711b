#include "api/tools/herald/top/frame.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "api/tools/herald/top/heat_map.hpp"
#include "api/tools/herald/top/tables.hpp"
#include "api/tools/watch/formatting.hpp"

namespace herald::tools::top {
namespace {

constexpr std::size_t unbounded = 1 << 30;

/// Below these a pane says too little to be worth its room.
constexpr std::size_t least_ranks_height = 6;
constexpr std::size_t least_calls_height = 4;
constexpr std::size_t least_map_rows = 4;

/// A larger map is finer than the eye needs beside other panes.
constexpr std::size_t most_map_rows = 32;

/// From this width on, the heat map stands beside the waits.
constexpr std::size_t wide_screen = 100;
constexpr std::size_t calls_width = 62;

std::size_t less(std::size_t amount, std::size_t taken) {
  return amount - std::min(amount, taken);
}

line title(std::span<const job_history> jobs, std::size_t index, std::size_t width,
           alphabet letters) {
  const job_history& job = jobs[index];
  nanoseconds uptime{};
  for (const auto& [rank, history] : job.ranks) uptime = std::max(uptime, history.latest.uptime);
  std::string facts = fmt::format(": {} rank{}", job.size, job.size == 1 ? "" : "s");
  if (job.ranks.size() < job.size) facts += fmt::format(", {} here", job.ranks.size());
  facts += job.ended() ? ", ended" : ", up " + watch::time_text(uptime);
  if (jobs.size() > 1) facts += fmt::format(" [{}/{}]", index + 1, jobs.size());

  line made(showable(job.program, letters), style::title);
  made.fit(std::min(made.width(), std::max(less(width, facts.size()), width / 4)));
  return made.add(facts, job.ended() ? style::alarm : style::plain);
}

line keys(bool several_jobs, std::size_t width) {
  line made;
  const auto offer = [&](const std::string& key, const std::string& effect) {
    if (made.width() + key.size() + 1 + effect.size() <= width)
      made.add(key, style::title).add(' ' + effect + "  ", style::faint);
  };
  const bool roomy = width >= 50;
  offer("q", "quit");
  offer(roomy ? "up/down" : "j/k", "rank");
  offer("tab", "pane");
  if (several_jobs) offer(roomy ? "left/right" : "h/l", "job");
  offer("a", "actors");
  return made;
}

void add_below(lines& upper, const lines& lower) {
  if (!upper.empty() && !lower.empty()) upper.emplace_back();
  upper.insert(upper.end(), lower.begin(), lower.end());
}

/// The selected rank's waits and the heat map, or as much of them as fits.
lines details(const job_history& job, unsigned rank, area room, alphabet letters) {
  const bool beside = room.width >= wide_screen;
  const std::size_t least_map = heat_map_margin + std::min<std::size_t>(job.size, least_map_rows);
  const auto map_in = [&](std::size_t width, std::size_t height) {
    if (height < least_map) return lines();
    return heat_map(job, {width, std::min(height, heat_map_margin + most_map_rows)}, letters);
  };
  if (room.height < least_calls_height) return {};
  const bool shares = !beside && room.height > least_calls_height + least_map;
  const area for_calls{beside ? calls_width : room.width,
                       shares ? room.height - least_map - 1 : room.height};
  lines all = call_table(rank, job.ranks.at(rank), for_calls, letters);
  if (!beside) {
    add_below(all, map_in(room.width, less(room.height, all.size() + 1)));
    return all;
  }
  constexpr std::size_t indent = calls_width + 3;
  const lines map = map_in(room.width - indent, room.height);
  all.resize(std::max(all.size(), map.size()));
  for (std::size_t i = 0; i < map.size(); ++i) {
    all[i].fit(indent);
    for (const line::piece& each : map[i].pieces) all[i].add(each.text, each.look);
  }
  return all;
}

/// A rank's handlers come first, with up to half of the room.
lines handlers_and_details(const job_history& job, unsigned rank, area room, alphabet letters) {
  const std::size_t share = room.height / 2 < least_calls_height ? 0 : room.height / 2;
  lines all = handler_table(rank, job.ranks.at(rank), {room.width, share}, letters);
  add_below(all,
            details(job, rank, {room.width, less(room.height, all.empty() ? 0 : all.size() + 1)},
                    letters));
  return all;
}

/// The ranks get a third of the room if they need it, and whatever the details leave.
lines overview(const job_history& job, unsigned rank, area room, alphabet letters) {
  const std::size_t reserved =
      std::min(job.ranks.size() + 1, std::max(room.height / 3, least_ranks_height));
  const lines lower =
      handlers_and_details(job, rank, {room.width, less(room.height, reserved + 1)}, letters);
  const std::size_t height = lower.empty() ? room.height : room.height - lower.size() - 1;
  lines all = rank_table(job, rank, {room.width, height}, letters);
  add_below(all, lower);
  return all;
}

lines body(const job_history& job, const view& chosen, area room, alphabet letters) {
  switch (chosen.shown) {
    case view::pane::ranks: return rank_table(job, chosen.rank, room, letters);
    case view::pane::actors:
      return actor_table(chosen.rank, job.ranks.at(chosen.rank), room, letters);
    case view::pane::traffic: return heat_map(job, room, letters);
    case view::pane::handlers:
      return handler_table(chosen.rank, job.ranks.at(chosen.rank), room, letters);
    default: return overview(job, chosen.rank, room, letters);
  }
}

} // namespace

lines screen_frame(std::span<const job_history> jobs, const view& chosen, area screen,
                   alphabet letters) {
  const bool shows_keys = screen.height > least_ranks_height;
  const std::size_t height = shows_keys ? screen.height - 1 : screen.height;
  lines all{line("Waiting for a Herald job to start.")};
  if (!jobs.empty()) {
    all = body(jobs[chosen.job], chosen, {screen.width, less(height, 1)}, letters);
    all.insert(all.begin(), title(jobs, chosen.job, screen.width, letters));
  }
  all.resize(height);
  if (shows_keys) all.push_back(keys(jobs.size() > 1, screen.width));
  for (line& each : all) each.fit(screen.width);
  return all;
}

std::string plain_frame(std::span<const job_history> jobs, const view& chosen, std::size_t width,
                        alphabet letters) {
  const job_history& job = jobs[chosen.job];
  lines all = rank_table(job, std::nullopt, {width, unbounded}, letters);
  all.insert(all.begin(), title(jobs, chosen.job, width, letters));
  add_below(all, handlers_and_details(job, chosen.rank, {width, unbounded}, letters));
  add_below(all, actor_table(chosen.rank, job.ranks.at(chosen.rank), {width, unbounded}, letters));
  std::string text;
  for (line& each : all) {
    const std::string padded = each.fit(width).text();
    text += padded.substr(0, padded.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

} // namespace herald::tools::top
