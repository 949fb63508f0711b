#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include <herald/operation.hpp>
#include <herald/reduction.hpp>
#include <herald/selection.hpp>

namespace herald {

inline constexpr int any_source = -1;

/// As a filter's `ignore`, accepts every tag.
inline constexpr std::uint64_t any_tag = ~std::uint64_t{0};

/// Where a message goes: `{.to = 1, .tag = 7}`.
struct destination {
  int to = -1; ///< A rank. It must be given.
  std::uint64_t tag = 0;
  bool synchronous = false; ///< Complete only once a receive has matched the message.
};

/// Which messages to accept: `{.from = 0, .tag = 7}`.
struct filter {
  int from = any_source;
  std::uint64_t tag = 0;
  std::uint64_t ignore = 0; ///< The tag bits that need not agree.
};

/// What the survivors of a communicator have agreed. It is the same at all of them.
struct consensus {
  std::uint64_t flags = 0;   ///< The bits that all who took part had set.
  std::vector<int> failed;   ///< In order of rank.
  bool acknowledged = false; ///< All had acknowledged each of those.
};

namespace detail {

/// A collective borrows both its buffers, and their elements are alike.
template <class To, class From>
concept destination_for =
    writable_buffer<To> && readable_buffer<From> && std::ranges::borrowed_range<From> &&
    std::is_same_v<std::ranges::range_value_t<To>, std::ranges::range_value_t<From>>;

} // namespace detail

/// A group of ranks that exchange messages. Copies share one group, and any thread may use it.
///
/// A receive takes the oldest message that it accepts, and a message goes to the oldest receive
/// that accepts it. Messages from one rank arrive in the order in which they were started.
class HERALD_API communicator {
public:
  // There is no move, so that no communicator is ever empty.
  communicator(const communicator&) = default;
  communicator& operator=(const communicator&) = default;
  ~communicator() = default;

  int rank() const noexcept;
  int size() const noexcept;

  // Messages.

  /// Returns once `data` may be used again. A small message need not have been received by then.
  template <readable_buffer Range>
  result<status> send(Range&& data, const destination& where) const {
    return send_bytes(std::as_bytes(detail::view(data)), where);
  }

  /// Waits for a message, which may be shorter than `into`. A longer one gives `errc::truncated`.
  template <writable_buffer Range>
  result<status> receive(Range&& into, const filter& which = {}) const {
    return receive_bytes(std::as_writable_bytes(detail::view(into)), which);
  }

  /// Waits for a message of any size.
  result<message> receive(const filter& which = {}) const { return async_receive(which).wait(); }

  /// Waits for a message and describes it, but leaves it to be received.
  result<status> probe(const filter& which = {}) const;

  /// As `probe`, but gives nothing if no such message has come yet.
  result<std::optional<status>> try_probe(const filter& which = {}) const;

  /// Borrows `data`, or owns it if it is an `owned_buffer`. Like every asynchronous call, this
  /// reports all errors through its operation.
  template <readable_buffer Range>
    requires std::ranges::borrowed_range<Range> || owned_buffer<Range>
  operation<> async_send(Range&& data, const destination& where) const {
    return wrap<status>(start_send(detail::payload(std::forward<Range>(data)), where));
  }

  template <writable_buffer Range>
  operation<> async_receive(Range&& into, const filter& which = {}) const {
    return wrap<status>(start_receive(detail::payload(into), which));
  }

  /// Owns `into`, and gives it back with the result. If it is dropped, it still takes its message.
  template <owned_buffer Container>
    requires writable_buffer<Container&>
  operation<filled<Container>> async_receive(Container&& into, const filter& which = {}) const {
    return wrap<filled<Container>>(
        start_receive(detail::payload(std::forward<Container>(into)), which));
  }

  /// Allocates to fit the message.
  operation<message> async_receive(const filter& which = {}) const;

  operation<> async_probe(const filter& which = {}) const;

  // The same for a selection. Its array is borrowed, but the selection itself may end at once.

  template <class T>
  result<status> send(const selection<T>& data, const destination& where) const {
    return async_send(data, where).wait();
  }

  template <class T>
    requires(!std::is_const_v<T>)
  result<status> receive(const selection<T>& into, const filter& which = {}) const {
    return async_receive(into, which).wait();
  }

  template <class T>
  operation<> async_send(const selection<T>& data, const destination& where) const {
    return wrap<status>(start_send(data.state_, where));
  }

  template <class T>
    requires(!std::is_const_v<T>)
  operation<> async_receive(const selection<T>& into, const filter& which = {}) const {
    return wrap<status>(start_receive(into.state_, which));
  }

  // Calls to a `server`.

  /// Has the handler called `name` run at `rank`, and gives its reply. `arguments` is copied,
  /// unless it is an `owned_buffer`. A name has at most 255 bytes.
  ///
  /// A call that is cancelled or expires ends at once, but its handler may still have run. A
  /// `channel` makes calls with options, one-way calls and streams.
  template <readable_buffer Range = std::string_view>
  operation<message> async_call(int rank, std::string_view name, Range&& arguments = {}) const {
    return start_call(rank, name, detail::payload(std::forward<Range>(arguments)));
  }

  // Collectives. All ranks start the same ones in the same order, MPI's included. They cannot be
  // cancelled and do not expire, so dropping one waits for it.

  operation<void> async_barrier() const;

  /// Gives a communicator of the ranks that pass the same `color`, in the order of their keys.
  operation<communicator> async_split(int color, int key = 0) const;

  /// Copies the root's `data` into everybody's.
  template <writable_buffer Range>
  operation<void> async_broadcast(Range&& data, int root) const {
    return start_broadcast(std::as_writable_bytes(detail::view(data)), root);
  }

  /// Combines everybody's `data`, element by element and in place. All ranks get the same bits.
  template <writable_buffer Range, detail::number T = std::ranges::range_value_t<Range>>
  operation<void> async_allreduce(Range&& data, reduction how) const {
    return start_allreduce(std::as_writable_bytes(detail::view(data)), sizeof(T),
                           detail::kernel_for<T>(how));
  }

  /// The same, but only the root's `data` changes.
  template <writable_buffer Range, detail::number T = std::ranges::range_value_t<Range>>
  operation<void> async_reduce(Range&& data, reduction how, int root) const {
    return start_reduce(std::as_writable_bytes(detail::view(data)), sizeof(T),
                        detail::kernel_for<T>(how), root);
  }

  /// The same, but each rank combines only the ranks up to and including itself.
  template <writable_buffer Range, detail::number T = std::ranges::range_value_t<Range>>
  operation<void> async_scan(Range&& data, reduction how) const {
    return start_scan(std::as_writable_bytes(detail::view(data)), sizeof(T),
                      detail::kernel_for<T>(how));
  }

  // These move equal parts between buffers that do not overlap. `all` has a part for each rank, in
  // rank order, and where there is a root it matters only there.

  template <class From, detail::destination_for<From> To>
  operation<void> async_gather(From&& mine, To&& all, int root) const {
    return start_gather(std::as_bytes(detail::view(mine)),
                        std::as_writable_bytes(detail::view(all)), root);
  }

  template <class From, detail::destination_for<From> To>
  operation<void> async_scatter(From&& all, To&& mine, int root) const {
    return start_scatter(std::as_bytes(detail::view(all)),
                         std::as_writable_bytes(detail::view(mine)), root);
  }

  template <class From, detail::destination_for<From> To>
  operation<void> async_allgather(From&& mine, To&& all) const {
    return start_allgather(std::as_bytes(detail::view(mine)),
                           std::as_writable_bytes(detail::view(all)));
  }

  /// Part `j` of rank `i`'s `outgoing` becomes part `i` of rank `j`'s `incoming`.
  template <class From, detail::destination_for<From> To>
  operation<void> async_alltoall(From&& outgoing, To&& incoming) const {
    return start_alltoall(std::as_bytes(detail::view(outgoing)),
                          std::as_writable_bytes(detail::view(incoming)),
                          sizeof(std::ranges::range_value_t<To>));
  }

  // Failures, in a job that keeps going.

  /// The ranks that this one knows to have failed, in the order in which it learnt that.
  std::vector<int> failed() const;

  /// A receive or a probe from any source gives `errc::peer_failed` instead of waiting, until each
  /// failure has been acknowledged. This does so for up to the first `count`, and returns how many
  /// are acknowledged in all.
  std::size_t acknowledge_failed(std::size_t count = SIZE_MAX) const;

  /// Has messages and collectives end with `errc::revoked`, at all ranks. Only one need call it.
  result<> revoke() const;
  bool is_revoked() const;

  // These two are collective among the survivors, and work on a revoked communicator too.

  operation<consensus> async_agree(std::uint64_t flags = ~std::uint64_t{0}) const;

  /// Gives a communicator of the survivors, in their order.
  operation<communicator> async_shrink() const;

  // Checkpoints, on a communicator that has all ranks of the job.

  /// Every rank calls this, with no receive or collective pending. It copies `state`, and saves
  /// that and the messages in flight while the program goes on. It first waits for the previous
  /// one.
  template <readable_buffer Range>
  operation<void> async_checkpoint(std::string_view directory, Range&& state) const {
    return start_checkpoint(directory, std::as_bytes(detail::view(state)));
  }

  /// Ends once another rank has started a checkpoint that this one has not. What that rank sends
  /// afterwards is held back until this one has.
  operation<void> async_checkpoint_notice() const;

  /// Collective. Under `mpiexec --restart`, gives this rank's state and has the saved messages
  /// arrive. Otherwise gives nothing.
  result<std::optional<message>> restore() const;

private:
  friend detail::access;

  explicit communicator(std::shared_ptr<detail::communicator_state> state)
      : state_(std::move(state)) {}

  template <class T>
  static operation<T> wrap(detail::operation_state* started) {
    return detail::access::make<operation<T>>(started);
  }

  result<status> send_bytes(std::span<const std::byte> data, const destination& where) const;
  result<status> receive_bytes(std::span<std::byte> into, const filter& which) const;
  detail::operation_state* start_send(detail::payload&& data, const destination& where) const;
  detail::operation_state* start_receive(detail::payload&& into, const filter& which) const;
  detail::operation_state* start_send(const detail::selected& data, const destination& where) const;
  detail::operation_state* start_receive(const detail::selected& into, const filter& which) const;
  operation<message> start_call(int rank, std::string_view name, detail::payload&& arguments) const;
  operation<void> start_checkpoint(std::string_view directory,
                                   std::span<const std::byte> state) const;
  operation<void> start_broadcast(std::span<std::byte> data, int root) const;
  operation<void> start_allreduce(std::span<std::byte> data, std::size_t element_bytes,
                                  detail::kernel combine) const;
  operation<void> start_reduce(std::span<std::byte> data, std::size_t element_bytes,
                               detail::kernel combine, int root) const;
  operation<void> start_scan(std::span<std::byte> data, std::size_t element_bytes,
                             detail::kernel combine) const;
  operation<void> start_gather(std::span<const std::byte> mine, std::span<std::byte> all,
                               int root) const;
  operation<void> start_scatter(std::span<const std::byte> all, std::span<std::byte> mine,
                                int root) const;
  operation<void> start_allgather(std::span<const std::byte> mine, std::span<std::byte> all) const;
  operation<void> start_alltoall(std::span<const std::byte> outgoing, std::span<std::byte> incoming,
                                 std::size_t element_bytes) const;

  std::shared_ptr<detail::communicator_state> state_;
};

namespace detail {
HERALD_API result<communicator> take_as(operation_state* work, std::type_identity<communicator>);
HERALD_API result<consensus> take_as(operation_state* work, std::type_identity<consensus>);
} // namespace detail

} // namespace herald
