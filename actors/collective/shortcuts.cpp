#include "actors/collective/shortcuts.hpp"

#include <bit>

#include "actors/collective/circle.hpp"
#include "actors/core.hpp"

namespace herald::actors {
namespace {

using memory::buffer;

/// How much of each rank's slice is on the surface at once. It stays in a core's own cache.
constexpr std::size_t slice_part_bytes = 64 << 10;

bool could_share_a_whiteboard(const core& runtime, const communicator& team) {
  return !team.is_inter() && team.members.size() > 1 &&
         team.members.size() <= whiteboard::max_ranks && !runtime.is_revoked(team);
}

/// Adds up in the order of recursive doubling: the first ranks in pairs, until a power of two is
/// left, and those as a balanced tree.
class note_adder {
public:
  note_adder(const whiteboard& board, const schedule& plan, std::size_t bytes)
      : board_(board), op_(plan.op()), bytes_(bytes), size_(plan.team().members.size()) {}

  void add_all(std::byte* sum) const { add(0, players_, sum); }

private:
  void add(int first, int count, std::byte* sum) const {
    const int pairs = size_ - players_;
    if (count == 1) {
      memory::copy_bytes(sum, board_.note_of(first < pairs ? 2 * first + 1 : first + pairs),
                         bytes_);
      if (first < pairs) combine(board_.note_of(2 * first), sum);
      return;
    }
    alignas(std::max_align_t) std::array<std::byte, whiteboard::note_bytes> lower;
    add(first, count / 2, lower.data());
    add(first + count / 2, count / 2, sum);
    combine(lower.data(), sum);
  }

  void combine(const std::byte* left, std::byte* right) const {
    op_.combine(buffer::of(left, bytes_), {right, bytes_});
  }

  const whiteboard& board_;
  const reduction& op_;
  std::size_t bytes_;
  int size_;
  int players_ = static_cast<int>(std::bit_floor(static_cast<unsigned>(size_)));
};

} // namespace

whiteboard* shortcuts::on_demand::get(whiteboard::visit& by, std::size_t surface_bytes) {
  by.plan.enrol();
  if (calls_to_go != 0 && --calls_to_go == 0) [[unlikely]]
    board = whiteboard::share(by, surface_bytes);
  return board ? &*board : nullptr;
}

bool shortcuts::barrier(core& runtime, const char* call, schedule& plan) {
  if (!could_share_a_whiteboard(runtime, plan.team())) return false;
  plan.open("barrier");
  whiteboard::visit by{runtime, call, plan};
  whiteboard* board = small_.get(by, 0);
  if (board == nullptr) return false;
  board->meet(by, {}, 0);
  plan.conclude(by.fault);
  return true;
}

bool shortcuts::allreduce(core& runtime, const char* call, schedule& plan, const buffer& input,
                          const buffer& result) {
  // Only a user's operator allows layouts that differ between ranks.
  if (!could_share_a_whiteboard(runtime, plan.team()) || plan.op().users_code ||
      !result.contiguous())
    return false;
  plan.open("allreduce");
  whiteboard::visit by{runtime, call, plan};
  const int size = plan.team().members.size();
  if (result.size <= whiteboard::note_bytes) {
    whiteboard* board = small_.get(by, 0);
    if (board == nullptr) return false;
    board->meet(by, input, result.size);
    if (by.went_well()) note_adder(*board, plan, result.size).add_all(result.base);
  } else {
    if (size > whiteboard::max_uncrowded_ranks ||
        !collective::allreduces_by_ring(plan, result, size) ||
        large_.get(by, 2 * slice_part_bytes * static_cast<std::size_t>(size)) == nullptr)
      return false;
    add_up_slices(by, input, result);
  }
  plan.conclude(by.fault);
  return true;
}

/// As in the ring, each rank starts one slice, and the ranks after it add to that in turn. But the
/// sum stays in one place, from which all then copy it. The slices go through part by part, on the
/// two halves of the surface in turn, so that nobody waits for that copying.
void shortcuts::add_up_slices(whiteboard::visit& by, const buffer& input, const buffer& result) {
  const collective::circle ranks(by.plan);
  const collective::elements inputs(by.plan, input);
  const collective::elements results(by.plan, result);
  const std::size_t step = slice_part_bytes - slice_part_bytes % by.plan.op().element->size();
  whiteboard& board = *large_.board;
  for (std::size_t offset = 0; offset < results.slice(0, ranks.size).size; offset += step) {
    on_second_half_ = !on_second_half_;
    const auto part_of = [&](const collective::elements& whole, int slice) {
      const buffer all = whole.slice(slice, ranks.size);
      return buffer{all.base + offset, std::min(step, all.size - offset)};
    };
    const auto sum_of = [&](int slice) {
      const auto place = static_cast<std::size_t>(2 * slice) + (on_second_half_ ? 1 : 0);
      return buffer{board.surface() + place * slice_part_bytes, part_of(results, slice).size};
    };
    for (int round = 0; round < ranks.size; ++round) {
      const int slice = ranks.behind(round);
      if (round == 0) memory::copy(sum_of(slice), part_of(inputs, slice));
      if (round != 0) by.plan.op().combine(part_of(inputs, slice), sum_of(slice));
      board.meet(by, {}, result.size);
      // All ranks see sizes differ in the same round, and all hear of a revocation. A loss is only
      // this rank's news, and the others still count on it.
      if (by.fault.result == outcome::truncated || by.fault.result == outcome::revoked ||
          by.runtime.halted())
        return;
    }
    for (int round = ranks.size - 1; round >= 0; --round) // The one in its cache comes first.
      memory::copy(part_of(results, ranks.behind(round)), sum_of(ranks.behind(round)));
  }
}

} // namespace herald::actors
