#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "api/mpi/communicators/communicator.hpp"

namespace herald::mpi::files {

/// Holds back the first failure of some steps, for a rank that others still count on.
class verdict {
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
class crew {
public:
  /// Collective over `parent`.
  explicit crew(const communicator& parent);
  crew(const crew&) = delete;
  crew& operator=(const crew&) = delete;
  ~crew();

  const comm_ref& comm() const { return comm_; }
  int rank() const { return comm_->team.rank; }
  int size() const { return comm_->size(); }

  /// The rank that does what needs doing only once.
  bool leads() const { return rank() == 0; }

  /// If any rank has failed, throws the lowest one's failure on the others, and each its own.
  /// Failing that, it checks that all have the same `value` for the argument `name`.
  void agree(const verdict& own, const char* name = "", std::int64_t value = 0) const;

  /// Runs a step that fails everywhere if it fails anywhere. It ends on no rank before it has
  /// ended on all.
  template <class Step>
  void jointly(Step step) const {
    verdict own;
    own.attempt(step);
    agree(own);
  }

  std::int64_t least(std::int64_t own) const;

  template <class Plain>
  Plain from_leader(Plain value) const {
    Bcast(&value, sizeof value, MPI_BYTE, 0, comm_->handle);
    return value;
  }

  template <class Plain>
  std::vector<Plain> from_all(const Plain& own) const {
    std::vector<Plain> all(static_cast<std::size_t>(size()));
    Allgather(&own, sizeof own, MPI_BYTE, all.data(), sizeof own, MPI_BYTE, comm_->handle);
    return all;
  }

private:
  comm_ref comm_;
};

/// What a message between the ranks of a crew is about.
enum class topic : std::uint8_t { question, answer, notice, stripes, data };

/// Messages that go on side by side. Their memory must outlive this.
class exchange {
public:
  explicit exchange(const crew& ranks) : team_(ranks.comm()->team) {}
  exchange(const exchange&) = delete;
  exchange& operator=(const exchange&) = delete;
  ~exchange();

  exchange& send(std::span<const std::byte> data, int to, topic about,
                 actors::action how = actors::action::send);
  exchange& receive(std::span<std::byte> data, int from, topic about);

  /// Waits for them all. Returns how many bytes came, up to the end of the first short message.
  std::size_t finish() const;

private:
  const actors::communicator& team_;
  std::deque<actors::operation> messages_;
};

template <class Plain>
std::span<std::byte> bytes_of(Plain& value) {
  return std::as_writable_bytes(std::span(&value, 1));
}

} // namespace herald::mpi::files
