#include "api/tools/watch/profile.hpp"

#include <ranges>

#include "actors/kernel/clock.hpp"
#include "actors/metrics/source_lines.hpp"
#include "api/tools/watch/formatting.hpp"
#include "api/tools/watch/table.hpp"
#include "memory/encoding/text.hpp"

namespace herald::watch {
namespace {

using std::chrono::nanoseconds;

constexpr std::size_t max_sites_shown = 100;

/// Of a function, a call site or the whole job.
struct call_totals {
  void add(const actors::record_head& rank, const actors::site_totals& site) {
    const nanoseconds unfinished(
        site.entered_ns != 0 ? std::max<std::int64_t>(rank.ended_ns - site.entered_ns, 0) : 0);
    const nanoseconds own = nanoseconds(site.time_ns) + unfinished;
    calls += site.calls;
    bytes += site.bytes;
    time += own;
    by_rank[rank.rank] += own;
  }

  /// Among the ranks that made the call.
  std::array<std::string, 2> least_and_most() const {
    const auto [least, most] =
        std::ranges::minmax_element(by_rank, {}, [](const auto& each) { return each.second; });
    const auto text = [](auto one) {
      return fmt::format("{} ({})", time_text(one->second), one->first);
    };
    return {text(least), text(most)};
  }

  std::uint64_t calls = 0;
  std::uint64_t bytes = 0;
  nanoseconds time{};
  std::map<std::uint64_t, nanoseconds> by_rank;
};

std::string share_text(nanoseconds part, nanoseconds whole) {
  return fmt::format("{:.1f}%", 100.0 * part / std::max(whole, nanoseconds(1)));
}

std::string table_text(const std::map<std::string, call_totals>& all, const char* heading,
                       nanoseconds ran, std::size_t max_rows) {
  std::vector<const std::pair<const std::string, call_totals>*> order;
  order.reserve(all.size());
  for (const auto& each : all) order.push_back(&each);
  std::ranges::stable_sort(order, std::greater(),
                           [](const auto* each) { return each->second.time; });
  table rows{{"share", "time", "calls", "bytes", "ranks", "least (rank)", "most (rank)", heading}};
  for (const auto* each : std::span(order).first(std::min(order.size(), max_rows))) {
    const auto& [name, totals] = *each;
    const auto [least, most] = totals.least_and_most();
    rows.push_back({share_text(totals.time, ran), time_text(totals.time),
                    std::to_string(totals.calls), std::to_string(totals.bytes),
                    std::to_string(totals.by_rank.size()), least, most, name});
  }
  return laid_out(rows);
}

} // namespace

job_profile::job_profile(const std::filesystem::path& folder,
                         std::chrono::system_clock::time_point cut_off) {
  for (const actors::stored_records& each :
       actors::records_in(folder, actors::profile_file::extension)) {
    rank_calls& added = ranks.emplace_back(rank_calls{each.head, actors::sites_in(each)});
    if (added.head.ended_ns == 0) {
      added.head.ended_ns =
          std::max(added.head.begun_ns,
                   actors::nanoseconds_of(cut_off.time_since_epoch()) - added.head.epoch_ns);
    }
    for (const actors::site_record& site : added.sites) source_lines[site.where];
  }
  std::vector<memory::code_place> places;
  places.reserve(source_lines.size());
  for (const auto& [place, line] : source_lines) places.push_back(place);
  const std::vector<std::vector<std::string>> lines = actors::source_lines_of(places);
  for (std::size_t i = 0; i < places.size(); ++i) source_lines[places[i]] = lines[i].front();
}

std::string job_profile::text() const {
  call_totals whole;
  std::map<std::string, call_totals> functions;
  std::map<std::string, call_totals> sites; // By their words, since one line may be many places.
  nanoseconds ran{};
  for (const rank_calls& rank : ranks) {
    ran += nanoseconds(rank.head.ended_ns - rank.head.begun_ns);
    for (const actors::site_record& each : rank.sites) {
      const std::string function = memory::printable(each.function);
      for (call_totals* totals : {&whole, &functions[function],
                                  &sites[function + " from " + source_lines.at(each.where)]})
        totals->add(rank.head, each.totals);
    }
  }
  if (functions.empty()) return {};
  const auto [least, most] = whole.least_and_most();
  return fmt::format(
      "Time in MPI: {}, or {} of the ranks' {}. Least (rank): {}. Most: {}.\n\n"
      "MPI functions\n{}\nCall sites{}\n{}\n",
      share_text(whole.time, ran), time_text(whole.time), time_text(ran), least, most,
      table_text(functions, "function", ran, functions.size()),
      sites.size() > max_sites_shown
          ? fmt::format(" (the {} of {} that took longest)", max_sites_shown, sites.size())
          : "",
      table_text(sites, "call", ran, max_sites_shown));
}

} // namespace herald::watch
