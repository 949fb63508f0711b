#include "api/tools/watch/lasting_calls.hpp"

#include <fmt/core.h>

#include "memory/encoding/text.hpp"

namespace herald::watch {
namespace {

using call_state = actors::call_report::state;

std::string sentence_for(unsigned rank, const rank_view::lasting_call& call) {
  const auto& [now, since_ns, calls, bytes] = call.entry.counts;
  const std::string caller = memory::printable(call.entry.caller);
  const std::string handler =
      fmt::format("handler \"{}\" at rank {}", memory::printable(call.entry.handler), rank);
  const std::string time = time_text(call.time);
  const std::string more =
      calls > 1 ? fmt::format(" So it is with {} more of its calls.", calls - 1) : "";
  switch (now) {
    case call_state::arguments_due:
      return fmt::format(
          "Stalled caller: for {}, {} has sent none of the {} of arguments that it owes {}.", time,
          caller, bytes_text(bytes), handler);
    case call_state::replies_untaken:
      return fmt::format(
          "Stalled caller: for {}, {} has taken none of {} of replies, the latest from {}.", time,
          caller, bytes_text(bytes), handler);
    case call_state::running:
      return fmt::format("Slow handler: {} has been running for {}, for {}.{}", handler, time,
                         caller, more);
    case call_state::waiting:
      return fmt::format("Waiting call: {} has waited {} for {} to start.{}", caller, time, handler,
                         more);
    default:
      return fmt::format("No server: {} has waited {} for {}, whose server has not started.{}",
                         caller, time, handler, more);
  }
}

std::vector<std::string> sentences_for(const job_state& job,
                                       std::initializer_list<call_state> states) {
  std::vector<std::string> found;
  for (unsigned rank = 0; rank < job.ranks.size(); ++rank) {
    for (const rank_view::lasting_call& each : job.ranks[rank].lasting_calls) {
      if (std::ranges::count(states, each.entry.counts.now) != 0)
        found.push_back(sentence_for(rank, each));
    }
  }
  return found;
}

} // namespace

std::vector<std::string> stalled_callers(const job_state& job) {
  return sentences_for(job, {call_state::arguments_due, call_state::replies_untaken});
}

std::vector<std::string> slow_handlers(const job_state& job) {
  return sentences_for(job, {call_state::running});
}

std::vector<std::string> waiting_calls(const job_state& job) {
  return sentences_for(job, {call_state::waiting, call_state::no_server});
}

} // namespace herald::watch
