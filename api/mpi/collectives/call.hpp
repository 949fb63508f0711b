#pragma once

#include <vector>

#include "actors/protocols/collective/algorithms.hpp"
#include "api/mpi/collectives/operator.hpp"
#include "api/mpi/common/observer.hpp"
#include "api/mpi/communicators/communicator.hpp"

namespace herald::mpi::collectives {

namespace algorithm = actors::collective;
using algorithm::own_data;
using algorithm::parts;
using memory::buffer;

/// What a call names the arguments that describe unequal parts.
struct list_names {
  data_names data;
  const char* displacements;
};

inline constexpr list_names sent_list{{"sendbuf", "sendcounts", "sendtype"}, "displs"};
inline constexpr list_names received_list{{"recvbuf", "recvcounts", "recvtype", true}, "displs"};
inline constexpr list_names outgoing_list{sent_list.data, "sdispls"};
inline constexpr list_names incoming_list{received_list.data, "rdispls"};
inline constexpr list_names typed_outgoing_list{{"sendbuf", "sendcounts", "sendtypes"}, "sdispls"};
inline constexpr list_names typed_incoming_list{{"recvbuf", "recvcounts", "recvtypes", true},
                                                "rdispls"};

/// An array of counts or displacements, of either width.
class numbers {
public:
  // NOLINTBEGIN(google-explicit-constructor): a view, like string_view.
  numbers(const int* first) : narrow_(first) {}
  numbers(const MPI_Count* first) : wide_(first) {}
  // NOLINTEND(google-explicit-constructor)

  MPI_Count at(int index, const char* name) const {
    return narrow_ != nullptr ? narrow_[index] : (&required(wide_, name))[index];
  }

private:
  const int* narrow_ = nullptr;
  const MPI_Count* wide_ = nullptr;
};

/// A checked root, and what it asks of this rank.
struct rooted {
  int root; ///< As the algorithms take it.
  bool is_root;
  bool has_part; ///< Between two groups, the root's has none.
};

/// One collective call, in any form. It checks arguments, and turns them into those of the
/// algorithms. A call that fails in here has had no effect on the other ranks.
class call {
public:
  /// One that `lasts` keeps its datatypes and its operator past their frees.
  call(const communicator& owner, actors::schedule& steps, bool lasts)
      : comm(owner), plan(steps), lasts_(lasts) {
    plan.begin(comm.core_comm, comm.serves);
  }

  int rank() const { return comm.core_comm.rank; }
  bool is_inter() const { return comm.core_comm.is_inter(); }
  bool is_in_place(const void* base) const { return base == MPI_IN_PLACE && !is_inter(); }

  rooted root_of(int root) const;

  /// Says whose parts follow. That of `MPI_PROC_NULL` is never touched, so no check may see it.
  void set_neighbours(const algorithm::neighbourhood& around) { neighbours_ = &around; }

  buffer data(const void* base, MPI_Count count, MPI_Datatype type, const data_names& names) {
    const typed_data found = checked(base, count, type, names);
    plan.set_count(count);
    show(found.view, *found.type, names);
    return found.view;
  }

  /// The same, where `MPI_IN_PLACE` is allowed within one group.
  own_data own(const void* base, MPI_Count count, MPI_Datatype type, const data_names& names) {
    return is_in_place(base) ? own_data() : data(base, count, type, names);
  }

  /// There are `size` of them, or else one for each rank that a call can address.
  parts equal_parts(const void* base, MPI_Count count, MPI_Datatype type, const data_names& names,
                    std::optional<int> size = {});

  /// `size` parts, displaced by extents of their type. With no displacements they lie end to end.
  parts listed_parts(int size, const void* base, numbers counts,
                     std::optional<numbers> displacements, MPI_Datatype type,
                     const list_names& names);

  /// `size` parts, each of its own type and displaced by bytes.
  parts typed_parts(int size, const void* base, numbers counts, numbers displacements,
                    const MPI_Datatype* types, const list_names& names);

  void reduce_with(MPI_Op op, MPI_Datatype type);

  /// Refuses one buffer passed as both. Other layouts at one address may well not overlap.
  void check_apart(const own_data& one, const buffer& other) const {
    if (one && one->base == other.base && one->shape == other.shape && one->size != 0 &&
        other.size != 0 && !is_inter())
      fail(MPI_ERR_BUFFER, "sendbuf and recvbuf are the same; pass MPI_IN_PLACE for that");
  }

  /// The same for a buffer and this rank's part among `all`.
  void check_apart(const own_data& one, const parts& all) const {
    if (is_inter()) return;
    check_apart(one, all[rank()]);
    if (!one) show_in_place(all[rank()].size);
  }

  /// Tells an observer how much of the receive buffer is this rank's own data.
  void show_in_place(std::size_t bytes) const {
    if (is_observed()) current_observer->note_part_in_place(bytes);
  }

  /// Offers a blocking call to one of its communicator's shortcuts, and says whether that did it.
  template <auto Shortcut, class... Arguments>
  bool takes(const Arguments&... arguments) {
    is_done = !lasts_ && (comm.shm_collectives.*Shortcut)(core(), current_call, plan, arguments...);
    return is_done;
  }

  const communicator& comm;
  actors::schedule& plan;
  bool is_done = false; ///< So the plan is not to be run.

private:
  typed_data checked(const void* base, MPI_Count count, MPI_Datatype type,
                     const data_names& names) {
    const typed_data found = data_of(base, count, type, names);
    if (lasts_ && !found.view.contiguous()) keep(found.type->layout);
    return found;
  }

  bool is_observed() const {
    return calls_are_observed.load(std::memory_order_relaxed) && current_observer != nullptr &&
           comm.serves == actors::schedule::origin::program;
  }

  void show(const buffer& data, const datatype& type, const data_names& names) {
    if (is_observed()) [[unlikely]]
      show_to_observer(data, type, names);
  }

  [[gnu::noinline]] void show_to_observer(const buffer& data, const datatype& type,
                                          const data_names& names);
  void show_part(int index, const buffer& data, const datatype& type, const data_names& names);
  void keep(const std::shared_ptr<const memory::layout>& shape);

  const algorithm::neighbourhood* neighbours_ = nullptr;
  bool lasts_;
  std::optional<actors::collective_signature::scalar> numbers_; ///< Of the buffers so far.
  std::optional<bound_operator> op_;
  std::vector<std::shared_ptr<const memory::layout>> shapes_;
};

} // namespace herald::mpi::collectives
