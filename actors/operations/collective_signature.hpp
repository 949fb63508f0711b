#pragma once

#include <bit>
#include <cstdint>
#include <string>

namespace herald::actors {

/// What all ranks must agree on in one collective. docs/collectives.md has the rules.
struct collective_signature {
  /// For whom it is done: the program, or a call of the library that needs one.
  enum class origin : std::uint8_t {
    program,
    finalize,
    communicator,
    window,
    file_open,
    file_close,
    file_access,
    checkpoint,
  };

  /// Each form with unequal parts follows the one with equal parts, and may stand in for it.
  enum class kind : std::uint8_t {
    gather,
    gatherv,
    scatter,
    scatterv,
    allgather,
    allgatherv,
    alltoall,
    alltoallv,
    neighbours,
    barrier,
    broadcast,
    reduce,
    allreduce,
    reduce_scatter,
    scan,
    exclusive_scan,
  };

  enum class reducer : std::uint8_t {
    none,
    sum,
    minimum,
    maximum,
    product,
    bitwise_and,
    bitwise_or,
    bitwise_xor,
    logical_and,
    logical_or,
    logical_xor,
    minimum_location,
    maximum_location,
    users,
    users_in_order,
  };

  /// What the data consists of, where that is known and matters. A complex number is two.
  enum class scalar : std::uint8_t {
    any,
    int8,
    int16,
    int32,
    int64,
    int128,
    float16,
    float32,
    float64,
    float128,
    long_double,
  };

  /// `bytes` is a power of two up to 16.
  static constexpr scalar scalar_of(bool is_float, std::size_t bytes) {
    return static_cast<scalar>(std::bit_width(bytes) + (is_float ? 4 : 0));
  }

  enum class wording : bool { plain, mpi };

  /// True unless they differ in more than their sizes.
  bool is_same_call(const collective_signature& other) const;

  bool has_root() const {
    return what <= kind::scatterv || what == kind::broadcast || what == kind::reduce;
  }

  const char* name(wording words) const;
  const char* operator_name(wording words) const;

  /// Such as `MPI_Reduce of 8 bytes (1 x 64-bit float) with MPI_SUM, root 0`.
  std::string text(wording words, bool is_size_rough = false) const;

  origin client = origin::program;
  kind what = kind::neighbours;
  reducer op = reducer::none;
  scalar numbers = scalar::any;
  std::int32_t root = 0; ///< Between two groups, its rank in its own.

  /// Of a rank's part, but of all parts in an allgather and a reduce-scatter. It is 0 where a rank
  /// has parts of several sizes.
  std::uint64_t bytes = 0;
};

} // namespace herald::actors
