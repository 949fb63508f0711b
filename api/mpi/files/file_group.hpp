#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "api/mpi/communicators/communicator.hpp"

namespace herald::mpi::files {

/// Keeps the first failure of some steps, to be thrown later. A rank that has failed must still
/// take its part in a collective.
class deferred_failure {
public:
  /// Runs a step, unless one has failed. Returns whether all is still well.
  template <class Step>
  bool attempt(Step step) {
    try {
      if (!first_) step();
    } catch (...) {
      first_ = current_failure();
    }
    return !first_;
  }

  const std::optional<failure>& failed() const { return first_; }

  void deliver() const {
    if (first_) throw failure(*first_);
  }

private:
  std::optional<failure> first_;
};

/// The ranks that have opened a file together, on a communicator that the program never sees.
/// Its collectives are for one thread at a time.
class file_group {
public:
  /// Collective over `parent`.
  explicit file_group(const communicator& parent);
  file_group(const file_group&) = delete;
  file_group& operator=(const file_group&) = delete;
  ~file_group();

  /// For those who watch, and for errors.
  void name_after(std::string_view path) const;

  const comm_ref& comm() const { return comm_; }
  int rank() const { return comm_->core_comm.rank; }
  int size() const { return comm_->size(); }

  /// The rank that does what needs doing only once.
  bool leads() const { return rank() == 0; }

  /// If any rank has failed, throws the lowest one's failure on the others, and each its own.
  /// Failing that, it checks that all have the same `value` for the argument `name`.
  void agree(const deferred_failure& own, const char* name = "", std::int64_t value = 0) const;

  /// Runs a step that fails everywhere if it fails anywhere. It ends on no rank before it has
  /// ended on all.
  template <class Step>
  void jointly(Step step) const {
    deferred_failure own;
    own.attempt(step);
    agree(own);
  }

  /// Runs some of the messages of a collective call. A death may end those on some ranks only, and
  /// the group is then out of step for good. So such a rank takes part in no more, and the others'
  /// transfers with it end as those of any collective that a rank has left.
  template <class Step>
  void communicate(Step step) const {
    broken_.attempt(step);
    deliver_break();
  }

  std::int64_t least(std::int64_t own) const;

  template <class Plain>
  Plain from_leader(Plain value) const {
    communicate([&] { Bcast(&value, sizeof value, MPI_BYTE, 0, comm_->handle); });
    return value;
  }

  template <class Plain>
  std::vector<Plain> from_all(const Plain& own) const {
    std::vector<Plain> all(static_cast<std::size_t>(size()));
    communicate([&] {
      Allgather(&own, sizeof own, MPI_BYTE, all.data(), sizeof own, MPI_BYTE, comm_->handle);
    });
    return all;
  }

private:
  void deliver_break() const;

  comm_ref comm_;
  mutable deferred_failure broken_;
};

/// What a message between the ranks of a file group is about. The last three belong to collective
/// calls.
enum class topic : std::uint8_t { question, answer, share_summary, stripes, data };

/// Messages that go on side by side. Their memory must outlive this.
class exchange {
public:
  explicit exchange(const file_group& ranks) : core_comm_(ranks.comm()->core_comm) {}
  exchange(const exchange&) = delete;
  exchange& operator=(const exchange&) = delete;
  ~exchange();

  exchange& send(std::span<const std::byte> data, int to, topic about,
                 actors::action how = actors::action::send);
  exchange& receive(std::span<std::byte> data, int from, topic about);

  /// Waits for them all. Returns how many bytes came, up to the end of the first short message.
  std::size_t finish() const;

private:
  exchange& start(actors::operation& message, topic about);

  const actors::communicator& core_comm_;
  std::deque<actors::operation> messages_;
};

template <class Plain>
std::span<std::byte> bytes_of(Plain& value) {
  return std::as_writable_bytes(std::span(&value, 1));
}

} // namespace herald::mpi::files
