#include "actors/client/region/blocking_fence.hpp"

#include "actors/protocols/collective/algorithms.hpp"
#include "actors/protocols/collective/kernels.hpp"

namespace herald::actors {
namespace {

/// The first round tells the early ranks that the late ones have sent, and the second nearly always
/// ends it. More are needed only while rings are full.
constexpr int max_counting_rounds = 3;

// One word holds the three terms. The count of requests wraps round at its top.
constexpr std::uint64_t one_unconfirmed_origin = 1;
constexpr std::uint64_t one_refusing_target = std::uint64_t{1} << 14;
constexpr std::uint64_t one_request = std::uint64_t{1} << 28;
static_assert(shm_exchange::max_ranks < one_refusing_target);

} // namespace

access_fault blocking_fence::run(core& runtime, const char* call) {
  const auto flush = [&] {
    return memory_.perform(call, {.what = verb::flush, .rank = every_rank});
  };
  const bool has_unconfirmed = shared_.has_small_exchange() && memory_.lacks_only_confirmation();
  access_fault fault = has_unconfirmed ? access_fault{} : flush();
  if (try_counting(runtime, call, has_unconfirmed)) return fault;
  if (has_unconfirmed) fault = flush();
  plan_.begin(memory_.comm(), schedule::origin::window);
  collective::barrier(plan_);
  runtime.perform(call, plan_);
  return fault;
}

bool blocking_fence::try_counting(core& runtime, const char* call, bool has_unconfirmed) {
  for (int round = 0; round < max_counting_rounds; ++round) {
    if (round != 0) runtime.progress().catch_up();
    const region::request_balance own = memory_.balance_requests();
    std::uint64_t sum = (has_unconfirmed ? one_unconfirmed_origin : 0) +
                        (own.has_refused ? one_refusing_target : 0) + own.surplus * one_request;
    const memory::buffer word = memory::buffer::of(&sum, sizeof sum);
    plan_.begin(memory_.comm(), schedule::origin::window,
                {.apply = kernels::sum<std::uint64_t>, .element = &word_});
    if (!shared_.allreduce(runtime, call, plan_, word, word)) return false;
    if (plan_.result() != outcome::success || runtime.halted()) return true;
    if (sum % one_refusing_target == 0) return true;
    if (sum % one_request >= one_refusing_target) return false; // Only a flush tells the origin.
    if (sum >= one_request) continue;
    if (has_unconfirmed) memory_.confirm_requests();
    return true;
  }
  return false;
}

} // namespace herald::actors
