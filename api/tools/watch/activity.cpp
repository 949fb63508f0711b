#include "api/tools/watch/activity.hpp"

#include <algorithm>
#include <climits>

#include <boost/algorithm/string/predicate.hpp>
#include <fmt/format.h>

#include "actors/operations/operation.hpp"
#include "memory/encoding/record_bytes.hpp"
#include "memory/encoding/text.hpp"

namespace herald::watch {
namespace {

using presence = rank_view::presence;
using role = pending_entry::role;

constexpr std::size_t max_operations_shown = 3;

/// Two ranks that name each other read better by their numbers.
constexpr std::size_t min_relative_fold = 3;

std::string variable_text(const rank_view& view, const actors::awaited_variable& variable) {
  const auto name = view.variables.find(variable.address);
  return name != view.variables.end() ? name->second
                                      : memory::printable(memory::text_in(variable.place));
}

/// Puts one rank's activity into words. Peers are named by number, or by their distance from it.
class describer {
public:
  describer(const job_state& job, unsigned rank, bool relative)
      : job_(job), view_(job.ranks[rank]), rank_(rank), relative_(relative) {}

  std::string text() const {
    return (view_.stopped ? "stopped by a signal or a debugger; " : "") + activity();
  }

private:
  std::string activity() const {
    const bool some_start =
        std::ranges::count(job_.ranks, presence::starting, &rank_view::state) != 0;
    switch (view_.state) {
      case presence::starting: return "starting: waits for all ranks to join";
      case presence::finished: return "finished with Herald";
      case presence::gone: return some_start ? "not joined yet" : "exited";
      case presence::silent:
        return some_start ? "not seen on this host" : "no answer, or not to be inspected";
      case presence::running: break;
    }
    std::vector<std::string> waits;
    waits.reserve(view_.waiters.size());
    for (const rank_view::waiter& each : view_.waiters) waits.push_back(wait(each));
    if (waits.empty() && view_.active) return "running, and passing messages";
    std::string where = waits.empty() ? "outside Herald"
                                      : fmt::format("{}", fmt::join(waits, "; another thread in "));
    if (view_.posted.empty() || !view_.awaits_nothing_named()) return where;
    return where + ", having posted: " + list(view_.posted, view_.posted_count);
  }

  std::string wait(const rank_view::waiter& waiter) const {
    const waiter_entry& entry = waiter.entry;
    std::string text = entry.serial != 0 ? collective_text(entry) : call_text(entry);
    if (entry.is(waiter_entry::polling)) text += ", again and again";
    if (entry.is(waiter_entry::timed)) text += ", with a deadline";
    if (entry.serial != 0) {
      return fmt::format("{}: collective {} on {}", text, entry.serial,
                         communicator_text(job_, rank_, entry.context));
    }
    if (entry.variable.exists() && entry.variable.wish.front() != '\0') {
      return fmt::format("{}: for {} {}", text, variable_text(view_, entry.variable),
                         memory::printable(memory::text_in(entry.variable.wish)));
    }
    if (waiter.awaited.empty()) return text;
    return fmt::format("{}: {}{}", text, list(waiter.awaited, waiter.awaited.size()),
                       entry.is(waiter_entry::partial) ? " at least" : "");
  }

  std::string list(std::span<const pending_entry> operations, std::size_t count) const {
    std::vector<std::string> parts;
    for (const pending_entry& each :
         operations.first(std::min(operations.size(), max_operations_shown)))
      parts.push_back(operation(each));
    if (count > parts.size()) parts.push_back(fmt::format("and {} more", count - parts.size()));
    return fmt::format("{}", fmt::join(parts, "; "));
  }

  std::string operation(const pending_entry& work) const {
    if (work.what == role::other) return "work under way";
    if (work.what == role::lock) return lock_text(job_, rank_, work);
    if (work.what == role::call) return "the reply to a call to " + peer(work);
    const std::string what = work.what == role::send      ? "send " + bytes_text(work.bytes) + " to"
                             : work.what == role::receive ? "receive from"
                                                          : "probe for";
    return fmt::format("{} {}, {}, on {}{}", what, peer(work), tag_text(work),
                       communicator_text(job_, rank_, work.context),
                       work.now == pending_entry::state::moving ? " (under way)" : "");
  }

  std::string peer(const pending_entry& work) const {
    if (!relative_ || !job_.is_rank(work.peer)) return peer_text(job_, work);
    const auto size = std::ssize(job_.ranks);
    const long ahead = (long{work.peer} - rank_ + size) % size;
    return ahead == 0 ? "itself"
                      : fmt::format("rank r{:+}", ahead > size / 2 ? ahead - size : ahead);
  }

  const job_state& job_;
  const rank_view& view_;
  unsigned rank_;
  bool relative_;
};

using folds = std::map<std::string, rank_set>;

/// Ranks that do just the same come together first. Then, of the rest, so do those that do the same
/// with their neighbours.
folds fold(const job_state& job) {
  folds exact;
  for (unsigned rank = 0; rank < job.ranks.size(); ++rank)
    exact[describer(job, rank, false).text()].insert(rank);
  folds relative;
  for (const auto& [text, ranks] : exact) {
    if (ranks.size() == 1)
      relative[describer(job, *ranks.begin(), true).text()].insert(*ranks.begin());
  }
  std::erase_if(relative, [](const auto& each) { return each.second.size() < min_relative_fold; });
  for (const auto& [text, ranks] : relative) {
    for (const unsigned rank : ranks) exact.erase(describer(job, rank, false).text());
  }
  exact.merge(relative);
  return exact;
}

std::string how_long(const job_state& job, const rank_set& ranks) {
  std::set<std::chrono::nanoseconds> times;
  for (const unsigned rank : ranks) {
    for (const rank_view::waiter& each : job.ranks[rank].waiters) {
      if (!each.entry.is(waiter_entry::polling) || each.time >= std::chrono::seconds(1))
        times.insert(each.time);
    }
  }
  if (times.empty()) return {};
  const std::string least = time_text(*times.begin());
  const std::string most = time_text(*times.rbegin());
  const bool alike = least == most || *times.begin() * 10 >= *times.rbegin() * 9;
  return alike ? ", for " + most : fmt::format(", for {} to {}", least, most);
}

} // namespace

std::string activity_text(const job_state& job) {
  std::map<rank_set, std::string> lines;
  std::size_t width = 0;
  for (const auto& [text, ranks] : fold(job)) {
    lines[ranks] = text + how_long(job, ranks);
    width = std::clamp<std::size_t>(ranks_text(ranks).size(), width, 24);
  }
  std::string text;
  for (const auto& [ranks, line] : lines)
    text += fmt::format("  {:{}}  {}\n", ranks_text(ranks), width, line);
  return text;
}

std::string communicator_text(const job_state& job, unsigned rank, std::uint64_t context) {
  context = communicator_of(context);
  const auto found = job.ranks[rank].communicators.find(context);
  if (found == job.ranks[rank].communicators.end() || found->second.name.empty())
    return fmt::format("communicator {}", context);
  const std::string name = memory::printable(found->second.name);
  return name == "MPI_COMM_WORLD" || name == "MPI_COMM_SELF" ? name : '"' + name + '"';
}

std::string peer_text(const job_state& job, const pending_entry& work) {
  if (work.peer == pending_entry::any_peer) return "any rank";
  if (job.is_rank(work.peer)) return fmt::format("rank {}", work.peer);
  return work.context >= actors::across_jobs ? "a rank of another job" : "a service or a client";
}

std::string tag_text(const pending_entry& work) {
  if (work.ignore == 0) return fmt::format("tag {}", work.bits);
  const bool is_any_of_mpi = work.ignore == INT_MAX && work.bits == 0;
  return ~work.ignore == 0 || is_any_of_mpi
             ? "any tag"
             : fmt::format("tag {:#x} ignoring {:#x}", work.bits, work.ignore);
}

std::string call_text(const waiter_entry& waiter) {
  return memory::printable(memory::text_in(waiter.call));
}

std::string collective_text(const waiter_entry& waiter) {
  using signature = actors::collective_signature;
  const signature& it = waiter.collective;
  std::string call = call_text(waiter);
  if (it.client != signature::origin::program) return call;
  const auto words = call.starts_with("MPI") ? signature::wording::mpi : signature::wording::plain;
  std::vector<std::string> parts;
  if (!boost::icontains(call, it.name(signature::wording::plain)) &&
      !call.starts_with(it.name(words)))
    parts.emplace_back(it.name(words)); // A wait or a test does not say.
  if (waiter.count >= 0) parts.push_back(fmt::format("count {}", waiter.count));
  if (it.bytes != 0) parts.push_back(bytes_text(it.bytes));
  if (it.op != signature::reducer::none) parts.emplace_back(it.operator_name(words));
  if (it.has_root()) parts.push_back(fmt::format("root {}", it.root));
  return parts.empty() ? call : fmt::format("{} ({})", call, fmt::join(parts, ", "));
}

std::string lock_text(const job_state& job, unsigned rank, const pending_entry& work) {
  for (const rank_view::waiter& each : job.ranks[rank].waiters) {
    if (each.entry.variable.exists() &&
        std::ranges::count(each.awaited, work.bits, &pending_entry::bits) != 0)
      return "the lock " + variable_text(job.ranks[rank], each.entry.variable);
  }
  const auto wanted = actors::lock_claim::decode(work.bits);
  return fmt::format("the {} lock{} of {} on {}", wanted.is_shared ? "shared" : "exclusive",
                     wanted.index != 0 ? fmt::format(" {}", wanted.index) : "",
                     peer_text(job, work), communicator_text(job, rank, work.context));
}

} // namespace herald::watch
