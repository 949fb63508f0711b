#include "actors/metrics/snapshot.hpp"

#include <algorithm>
#include <system_error>
#include <tuple>

#include "actors/metrics/process_facts.hpp"

namespace herald::actors {
namespace {

/// A program that polls is written down far more often than this.
constexpr std::chrono::seconds poll_lifetime(1);

} // namespace

snapshot::snapshot(std::string page_copy)
    : page(std::move(page_copy)),
      counters(memory::decode_page(page)),
      who(identity::decode(counters.bytes_of(memory::notice::identity))),
      pending(wait_snapshot::decode(counters.bytes_of(memory::notice::waits))),
      calls(call_report::decode(counters.bytes_of(memory::notice::calls))),
      pid(who.pid) {}

std::uint64_t snapshot::activity() const {
  std::uint64_t handled = 0;
  for (const char* name : {"lent_messages", "mailed_messages", "letters"}) {
    const memory::series* all = counters.find("actor", name);
    if (all == nullptr) continue;
    for (const memory::sample& each : all->samples) {
      if (each.key.starts_with("request_handler") || each.key == "rpc") handled += each.value;
    }
  }
  return handled;
}

std::vector<waiter_entry> snapshot::waiters() const {
  const bool some_sleep = counters.sum("", "blocked_threads") != 0;
  std::vector<waiter_entry> present = pending.waiters;
  std::erase_if(present, [&](const waiter_entry& each) {
    return each.is(waiter_entry::polling) ? since(pending.taken_at_ns) > poll_lifetime
                                          : !some_sleep;
  });
  return present;
}

std::chrono::nanoseconds snapshot::since(std::int64_t moment_ns) const {
  return std::max(counters.taken_at - std::chrono::nanoseconds(moment_ns), {});
}

std::vector<snapshot> snapshots_of_process(pid_t process) {
  std::vector<snapshot> found;
  std::vector<std::string> pages = memory::capture_pages(process);
  const std::optional<process_facts> facts = pages.empty() ? std::nullopt : facts_of(process);
  if (!facts) return found;
  for (std::string& page : pages) {
    try {
      snapshot taken(std::move(page));
      if (taken.who.pid != facts->own_pid) continue; // A forked child has its parent's pages.
      taken.pid = process;
      taken.stopped = facts->stopped;
      taken.shares_process = pages.size() > 1;
      found.push_back(std::move(taken));
    } catch (const std::runtime_error&) {
      // Its runtime has yet to say who it is.
    }
  }
  return found;
}

std::vector<snapshot> snapshots_on_host(std::string_view job) {
  std::vector<snapshot> found;
  for (const pid_t process : all_processes()) {
    try {
      for (snapshot& each : snapshots_of_process(process)) {
        if (job.empty() || each.who.job == job) found.push_back(std::move(each));
      }
    } catch (const std::system_error&) {
      // It has ended, or is another user's.
    }
  }
  std::ranges::sort(found, {},
                    [](const snapshot& each) { return std::tie(each.who.job, each.who.rank); });
  return found;
}

} // namespace herald::actors
