#include "api/tools/herald/top/heat_map.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

#include <fmt/core.h>

#include "api/tools/watch/formatting.hpp"

namespace herald::tools::top {
namespace {

/// Each has a glyph of its own, so the map needs no colour.
struct shade {
  std::string_view unicode;
  std::string_view ascii;
  style look;
  double up_to; ///< As a share of the hottest cell.

  std::string glyphs(std::size_t count, alphabet letters) const {
    std::string all;
    while (count-- > 0) all += letters == alphabet::unicode ? unicode : ascii;
    return all;
  }
};

constexpr shade silent{"·", ".", style::faint, 0};
constexpr std::array<shade, 4> shades{{{"░", "-", style::cold, 1.0 / 64},
                                       {"▒", "+", style::mild, 1.0 / 16},
                                       {"▓", "*", style::warm, 1.0 / 4},
                                       {"█", "#", style::hot, 1}}};

enum class measure { rates, totals };

/// The bytes from one bin of ranks to another. Empty messages make a cell of 0.
using cells = std::map<std::pair<std::size_t, std::size_t>, double>;

cells gather(const job_history& job, std::size_t bin, measure wanted) {
  cells all;
  for (const auto& entry : job.ranks) {
    const std::size_t own = entry.first / bin;
    const rank_history& history = entry.second;
    const auto add = [&](cells::key_type cell, auto direction, unsigned peer) {
      const flow now = (history.latest.*direction).at(peer);
      const auto found = (history.before.*direction).find(peer);
      const flow before = found != (history.before.*direction).end() ? found->second : flow{};
      if (wanted == measure::totals && now.messages > 0)
        all[cell] += static_cast<double>(now.bytes);
      if (wanted == measure::rates && now.messages > before.messages)
        all[cell] += history.per_second(before.bytes, now.bytes);
    };
    for (const auto& [peer, sent] : history.latest.sent_to)
      add({own, peer / bin}, &rank_reading::sent_to, peer);
    // What a rank on another host has sent here is known only from its receivers.
    for (const auto& [peer, received] : history.latest.received_from) {
      if (!job.ranks.contains(peer)) add({peer / bin, own}, &rank_reading::received_from, peer);
    }
  }
  return all;
}

std::size_t divide_up(std::size_t amount, std::size_t parts) {
  return (amount + parts - 1) / parts;
}

struct grid {
  grid(unsigned ranks, area room) : label_width(std::to_string(ranks - 1).size()) {
    const std::size_t columns = std::max(room.width, label_width + 3) - label_width - 1;
    const std::size_t rows = std::max(room.height, heat_map_margin + 1) - heat_map_margin;
    bin = divide_up(ranks, std::min(rows, columns / cell_width));
    side = divide_up(ranks, bin);
  }

  static constexpr std::size_t cell_width = 2; ///< That looks square.
  std::size_t label_width;
  std::size_t bin;  ///< Ranks to a cell, each way.
  std::size_t side; ///< Cells each way.
};

line axis(const grid& shape) {
  const std::size_t step = divide_up(shape.label_width + 1, grid::cell_width);
  std::string labels(shape.label_width + 1, ' ');
  for (std::size_t cell = 0; cell < shape.side; cell += step) {
    const std::size_t room = std::min(step, shape.side - cell) * grid::cell_width;
    const std::string label = std::to_string(cell * shape.bin);
    if (label.size() <= room) labels += fmt::format("{:<{}}", label, room);
  }
  return line(labels, style::faint);
}

line legend(double hottest, std::size_t width, alphabet letters) {
  line made("up to", style::faint);
  for (const shade& each : std::views::reverse(shades)) {
    const auto bound = static_cast<std::uint64_t>(std::ceil(hottest * each.up_to));
    const std::string text = ' ' + watch::bytes_text(bound);
    if (made.width() + 2 + text.size() > width) break;
    made.add(" ").add(each.glyphs(1, letters), each.look).add(text, style::faint);
  }
  return made;
}

} // namespace

lines heat_map(const job_history& job, area room, alphabet letters) {
  const grid shape(std::max(job.size, 1U), room);
  cells traffic = gather(job, shape.bin, measure::rates);
  const bool moving = !traffic.empty();
  if (!moving) traffic = gather(job, shape.bin, measure::totals);
  double hottest = 0;
  for (const auto& [cell, bytes] : traffic) hottest = std::max(hottest, bytes);

  std::string title = moving ? "BYTES/s, row to column" : "BYTES SO FAR, row to column";
  if (shape.bin > 1) title += fmt::format(", by {}", shape.bin);
  lines map{line(title, style::heading), axis(shape)};
  for (std::size_t from = 0; from < shape.side; ++from) {
    line& row =
        map.emplace_back(fmt::format("{:>{}} ", from * shape.bin, shape.label_width), style::faint);
    for (std::size_t to = 0; to < shape.side; ++to) {
      const auto cell = traffic.find({from, to});
      if (cell == traffic.end()) {
        row.add(silent.glyphs(1, letters) + ' ', silent.look);
        continue;
      }
      const shade& fitting = *std::ranges::find_if(
          shades, [&](const shade& each) { return cell->second <= hottest * each.up_to; });
      row.add(fitting.glyphs(grid::cell_width, letters), fitting.look);
    }
  }
  map.push_back(traffic.empty() ? line("no messages yet", style::faint)
                                : legend(hottest, room.width, letters));
  return map;
}

} // namespace herald::tools::top
