#include "actors/client/checkpoint/vote.hpp"

#include <fmt/core.h>

#include "actors/protocols/collective/algorithms.hpp"
#include "memory/encoding/record_bytes.hpp"

namespace herald::actors::checkpoint {

void vote::attempt(const std::function<void()>& work) {
  if (!went_well()) return;
  try {
    work();
  } catch (const std::bad_alloc&) {
    note(ranks_.rank, "there is not enough memory");
  } catch (const std::runtime_error& cause) {
    note(ranks_.rank, cause.what());
  }
}

schedule& vote::prepare(std::uint64_t point) {
  // A rank that has missed a round must not pass for one that has done its part.
  if (loss_.result != outcome::success) note(ranks_.rank, "it has lost another rank");
  ballot_.least_point = ballot_.greatest_point = point;
  plan_.begin(ranks_, schedule::origin::checkpoint,
              {.apply = combine, .element = &element_, .commutative = false});
  collective::allreduce(plan_, std::nullopt, memory::buffer::of(&ballot_, sizeof ballot_));
  return plan_;
}

void vote::combine(const void* left, void* right, std::size_t /*count*/, const void* /*context*/) {
  paper lower;
  paper upper;
  std::memcpy(&lower, left, sizeof lower);
  std::memcpy(&upper, right, sizeof upper);
  paper sum = upper.troubled_rank < lower.troubled_rank ? upper : lower;
  sum.label = lower.label;
  sum.least_point = std::min(lower.least_point, upper.least_point);
  sum.greatest_point = std::max(lower.greatest_point, upper.greatest_point);
  std::memcpy(right, &sum, sizeof sum);
}

void vote::count(std::string_view discord) {
  if (loss_.result == outcome::success) loss_ = plan_.trouble();
  if (went_well() && ballot_.least_point != ballot_.greatest_point) note(everybody, discord);
}

void vote::note(int rank, std::string_view trouble) {
  if (ballot_.troubled_rank != nobody) return;
  ballot_.troubled_rank = rank;
  memory::set_field(ballot_.trouble, trouble);
}

std::string vote::trouble() const {
  const std::string_view text = memory::text_in(ballot_.trouble);
  if (ballot_.troubled_rank == nobody || ballot_.troubled_rank == everybody)
    return std::string(text);
  return fmt::format("at rank {}, {}", ballot_.troubled_rank, text);
}

} // namespace herald::actors::checkpoint
