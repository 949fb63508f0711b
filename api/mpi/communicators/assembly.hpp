#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "actors/collective/schedule.hpp"
#include "memory/record_bytes.hpp"

namespace herald::mpi {

/// A number that stands for a group, and is the same in every process.
std::uint64_t fingerprint(const actors::group& members);

/// The processes that make a communicator together, and the few collectives by which they agree on
/// it. Those fail the call if a member is lost.
class assembly {
public:
  /// All members of a communicator, where each step counts as one of its collectives. The groups of
  /// an intercommunicator follow each other, in an order that both sides see alike.
  explicit assembly(const actors::communicator& parent);

  /// Processes that meet on no communicator. Their context is a hash of who they are and why they
  /// meet, so it needs no agreement, and meetings for other reasons can go on beside this one.
  /// `occasion` is shown to those who watch.
  assembly(const actors::group& members, int rank, std::string_view occasion);

  /// Two processes. Each names the other, and their ranks follow from who they are.
  static assembly of_pair(actors::peer_id own, actors::peer_id other, std::string_view occasion);

  const actors::communicator& team() const { return team_; }
  int rank() const { return team_.rank; }
  int size() const { return team_.members.size(); }

  /// Says whether a rank of the assembly belongs to this process's own group.
  bool is_local(int rank) const { return rank >= first_local_ && rank < end_of_local_; }

  /// A context that suits any of the members. No other process knows of it yet.
  std::uint64_t propose_context() const;

  /// The same new context for all.
  std::uint64_t agree_on_context();

  /// Starts to replace `context` with that of rank 0. `receipt` settles once it has.
  void start_agreement(std::uint64_t& context, actors::operation& receipt);

  /// Throws if the latest step has failed.
  void check() const;

  /// Returns the root's text.
  std::string broadcast(std::string text, int root);

  /// Sends a text to one rank, and returns another's. All members must take part.
  std::string pass(const std::string& text, int to, int from);

  template <memory::plain_record Record>
  std::vector<Record> gather_all(const Record& own) {
    static_assert(std::has_unique_object_representations_v<Record>, "padding would be sent");
    std::vector<Record> all(static_cast<std::size_t>(size()), own);
    gather_in_place(memory::buffer::of(all.data(), sizeof own));
    return all;
  }

private:
  template <class Build>
  void run(Build build);

  void gather_in_place(const memory::buffer& first);

  actors::communicator team_;
  int first_local_ = 0;
  int end_of_local_ = team_.members.size();
  actors::schedule plan_;
};

} // namespace herald::mpi
