#include "api/tools/herald/top/top.hpp"

#include <langinfo.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <clocale>
#include <cstdlib>
#include <thread>

#include <fmt/core.h>

#include "api/tools/herald/top/frame.hpp"
#include "api/tools/herald/top/terminal.hpp"
#include "api/tools/watch/selection.hpp"

namespace herald::tools::top {
namespace {

using clock = std::chrono::steady_clock;

/// The jobs being watched, and the user's place among them.
class watcher {
public:
  explicit watcher(std::optional<pid_t> process) : process_(process) {
    record(jobs_,
           process ? watch::select(*process, watch::extent::its_job) : actors::snapshots_on_host());
    turn_to(0);
  }

  std::span<const job_history> jobs() const { return jobs_; }
  const view& chosen() const { return chosen_; }

  /// A job that has ended stays for as long as the user looks at it.
  void refresh() {
    const bool had_none = jobs_.empty();
    record(jobs_, look());
    if (had_none) return turn_to(0);
    const std::string shown = jobs_[chosen_.job].id;
    std::erase_if(jobs_, [&](const job_history& each) { return each.ended() && each.id != shown; });
    chosen_.job =
        static_cast<std::size_t>(std::ranges::find(jobs_, shown, &job_history::id) - jobs_.begin());
  }

  /// Starts at the rank that the user named, or else at the first.
  void turn_to(std::size_t job) {
    if (jobs_.empty()) return;
    chosen_.job = job % jobs_.size();
    const auto& ranks = jobs_[chosen_.job].ranks;
    chosen_.rank = ranks.begin()->first;
    for (const auto& [rank, history] : ranks) {
      if (history.latest.pid == process_) chosen_.rank = rank;
    }
  }

  void obey(key pressed, std::ptrdiff_t page) {
    if (jobs_.empty()) return;
    const std::ptrdiff_t all = std::ssize(jobs_[chosen_.job].ranks);
    switch (pressed) {
      case key::up: return move_by(-1);
      case key::down: return move_by(1);
      case key::page_up: return move_by(-page);
      case key::page_down: return move_by(page);
      case key::first: return move_by(-all);
      case key::last: return move_by(all);
      case key::previous_job: return turn_to(chosen_.job + jobs_.size() - 1);
      case key::next_job: return turn_to(chosen_.job + 1);
      case key::next_pane: chosen_.shown = after(chosen_.shown); return;
      case key::actors:
        chosen_.shown = chosen_.shown == view::pane::actors ? view::pane::all : view::pane::actors;
        return;
      default: return;
    }
  }

private:
  view::pane after(view::pane shown) const {
    const bool serves = !jobs_[chosen_.job].ranks.at(chosen_.rank).latest.handlers.empty();
    return shown >= (serves ? view::pane::handlers : view::pane::traffic)
               ? view::pane::all
               : view::pane{static_cast<int>(shown) + 1};
  }

  void move_by(std::ptrdiff_t steps) {
    const auto& ranks = jobs_[chosen_.job].ranks;
    const std::ptrdiff_t place = std::distance(ranks.begin(), ranks.find(chosen_.rank)) + steps;
    chosen_.rank =
        std::next(ranks.begin(), std::clamp<std::ptrdiff_t>(place, 0, std::ssize(ranks) - 1))
            ->first;
  }

  /// Jobs are followed by name, since the process that was named may be the first to end.
  std::vector<actors::snapshot> look() const {
    std::vector<actors::snapshot> all = actors::snapshots_on_host();
    std::erase_if(all, [&](const actors::snapshot& each) {
      return process_ && std::ranges::count(jobs_, each.who.job, &job_history::id) == 0;
    });
    return all;
  }

  std::optional<pid_t> process_;
  std::vector<job_history> jobs_;
  view chosen_;
};

alphabet adopt_locale() {
  std::setlocale(LC_CTYPE, "");
  return ::nl_langinfo(CODESET) == std::string_view("UTF-8") ? alphabet::unicode : alphabet::ascii;
}

std::size_t plain_width() {
  constexpr unsigned long widest = 1000;
  const char* given = std::getenv("COLUMNS");
  const unsigned long columns = given != nullptr ? std::strtoul(given, nullptr, 10) : 0;
  if (columns > 0) return std::min(columns, widest);
  winsize window{};
  return ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0 ? window.ws_col
                                                                               : 120;
}

void print_once(watcher& watched, clock::duration interval, alphabet letters) {
  if (watched.jobs().empty())
    throw std::runtime_error("no Herald job that you may inspect is running on this host");
  std::this_thread::sleep_for(interval); // Rates take two readings.
  watched.refresh();
  for (std::size_t job = 0; job < watched.jobs().size(); ++job) {
    watched.turn_to(job);
    fmt::print("{}{}", job == 0 ? "" : "\n",
               plain_frame(watched.jobs(), watched.chosen(), plain_width(), letters));
  }
}

void show_live(watcher& watched, clock::duration interval, alphabet letters) {
  const terminal screen;
  for (clock::time_point due = clock::now() + interval;;) {
    screen.draw(screen_frame(watched.jobs(), watched.chosen(), screen.size(), letters));
    const key pressed = screen.next_key(due);
    if (pressed == key::quit) return;
    watched.obey(pressed, static_cast<std::ptrdiff_t>(screen.size().height / 2));
    if (clock::now() < due) continue;
    watched.refresh();
    due = clock::now() + interval;
  }
}

} // namespace

void run(const options& given) {
  const bool sensible = given.interval_seconds >= 0.05 && given.interval_seconds <= 3600;
  if (!sensible) throw std::runtime_error("--interval must be from 0.05 to 3600 seconds");
  const auto interval = std::chrono::duration_cast<clock::duration>(
      std::chrono::duration<double>(given.interval_seconds));
  const alphabet letters = adopt_locale();
  watcher watched(given.process);
  if (given.once || ::isatty(STDOUT_FILENO) == 0) return print_once(watched, interval, letters);
  show_live(watched, interval, letters);
}

} // namespace herald::tools::top
