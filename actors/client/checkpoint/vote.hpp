#pragma once

#include "actors/client/checkpoint/format.hpp"
#include "actors/protocols/collective/schedule.hpp"

namespace herald::actors::checkpoint {

/// Asks all ranks whether they are at the same point, and whether anything has gone wrong. It is a
/// barrier too. A trouble stays from one round to the next.
class vote {
public:
  explicit vote(communicator ranks) : ranks_(std::move(ranks)) {}
  vote(const vote&) = delete;
  vote& operator=(const vote&) = delete;

  /// The first rank's is what all have after a round.
  checkpoint_label& label() { return ballot_.label; }

  /// Runs `work`, unless there is trouble already. What it throws is this rank's trouble.
  void attempt(const std::function<void()>& work);

  /// Returns a round, for the caller to run. All ranks should pass the same `point`.
  schedule& prepare(std::uint64_t point = 0);

  /// Follows each round. `discord` is the trouble if their points differ.
  void count(std::string_view discord = {});

  bool went_well() const { return trouble().empty() && loss_.result == outcome::success; }

  /// That of the lowest rank that has one, with its number.
  std::string trouble() const;

  /// Why a round has not heard from all.
  const schedule::fault& loss() const { return loss_; }

private:
  static constexpr int nobody = std::numeric_limits<int>::max();
  static constexpr int everybody = -1;

  struct paper {
    checkpoint_label label;
    std::uint64_t least_point;
    std::uint64_t greatest_point;
    int troubled_rank = nobody;
    std::array<char, 1000> trouble;
  };

  static void combine(const void* left, void* right, std::size_t count, const void* context);
  void note(int rank, std::string_view trouble);

  const communicator ranks_;
  const memory::layout element_ = memory::layout::plain(sizeof(paper));
  paper ballot_{};
  schedule plan_;
  schedule::fault loss_;
};

} // namespace herald::actors::checkpoint
