#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "actors/protocols/collective/schedule.hpp"
#include "memory/encoding/record_bytes.hpp"

namespace herald::mpi {

/// A number that stands for a group, and is the same in every process.
std::uint64_t fingerprint(const actors::group& members);

/// The processes that create a communicator together, and the collectives by which they agree on
/// its context id and its members. Those fail the MPI call if a member is lost.
class creation_group {
public:
  /// All members of a communicator, where each step counts as one of its collectives. The groups of
  /// an intercommunicator follow each other, in an order that both sides see alike.
  explicit creation_group(const actors::communicator& parent);

  /// Processes with no parent communicator, as in MPI_Comm_create_from_group. Their context is a
  /// hash of the members and of `occasion`, so it needs no agreement, and creations with another
  /// `occasion` can run at the same time. The tools show `occasion` as its name.
  creation_group(const actors::group& members, int rank, std::string_view occasion);

  /// Two processes. Each names the other, and their ranks follow from who they are.
  static creation_group of_pair(actors::peer_id own, actors::peer_id other,
                                std::string_view occasion);

  const actors::communicator& comm() const { return core_comm_; }
  int rank() const { return core_comm_.rank; }
  int size() const { return core_comm_.members.size(); }

  /// Says whether a rank belongs to this process's side of an intercommunicator.
  bool is_local(int rank) const { return rank >= first_local_ && rank < end_of_local_; }

  /// A context that suits any of the members. No other process knows of it yet.
  std::uint64_t propose_context() const;

  /// For a group with no parent communicator: has its collectives fail if `parent` is revoked.
  void end_with(const actors::communicator& parent) const;

  /// Has the failures of these processes count as those of members.
  void represent(const actors::group& others) const;

  /// The same new context for all, which has been confirmed.
  std::uint64_t agree_on_context();

  /// The last step in making communicators, for all members. `context` is that of this one's, if it
  /// gets any. Afterwards every member has its communicator, or else revokes it, so that nobody is
  /// left waiting there for a member whose call has failed.
  void confirm(std::optional<std::uint64_t> context);

  /// Starts to replace `context` with that of rank 0, and to confirm it. `finish_agreement` follows
  /// once `receipt` has settled, and throws if that has failed.
  void start_agreement(std::uint64_t& context, actors::operation& receipt);
  void finish_agreement(std::uint64_t context) const;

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

  /// Throws if the latest step has failed.
  void check() const;

  bool needs_confirmation() const;
  void gather_in_place(const memory::buffer& first);

  actors::communicator core_comm_;
  int first_local_ = 0;
  int end_of_local_ = core_comm_.members.size();
  actors::schedule plan_;
};

} // namespace herald::mpi
