#include "actors/operations/collective_signature.hpp"

#include <array>

#include <fmt/core.h>

namespace herald::actors {
namespace {

/// By `wording`.
using names = std::array<const char*, 2>;

constexpr auto origin_names = std::to_array<names>({
    {"", ""},
    {"the end of MPI", "MPI_Finalize"},
    {"the making of a communicator", "a call that makes a communicator"},
    {"the making of a region, or a fence", "a call that makes, fences or frees a window"},
    {"the opening of a file", "MPI_File_open"},
    {"the closing of a file", "MPI_File_close"},
    {"a collective call on a file", "a collective call on a file"},
    {"a checkpoint", "a checkpoint"},
});

constexpr auto kind_names = std::to_array<names>({
    {"gather", "MPI_Gather"},
    {"gatherv", "MPI_Gatherv"},
    {"scatter", "MPI_Scatter"},
    {"scatterv", "MPI_Scatterv"},
    {"allgather", "MPI_Allgather"},
    {"allgatherv", "MPI_Allgatherv"},
    {"alltoall", "MPI_Alltoall"},
    {"alltoallv", "MPI_Alltoallv or MPI_Alltoallw"},
    {"exchange with neighbours", "a neighbourhood collective"},
    {"barrier", "MPI_Barrier"},
    {"broadcast", "MPI_Bcast"},
    {"reduce", "MPI_Reduce"},
    {"allreduce", "MPI_Allreduce"},
    {"reduce-scatter", "MPI_Reduce_scatter"},
    {"scan", "MPI_Scan"},
    {"exclusive scan", "MPI_Exscan"},
});

constexpr auto reducer_names = std::to_array<names>({
    {"", ""},
    {"sum", "MPI_SUM"},
    {"min", "MPI_MIN"},
    {"max", "MPI_MAX"},
    {"product", "MPI_PROD"},
    {"bitwise and", "MPI_BAND"},
    {"bitwise or", "MPI_BOR"},
    {"bitwise xor", "MPI_BXOR"},
    {"logical and", "MPI_LAND"},
    {"logical or", "MPI_LOR"},
    {"logical xor", "MPI_LXOR"},
    {"min with location", "MPI_MINLOC"},
    {"max with location", "MPI_MAXLOC"},
    {"the program's own operator", "the program's own operator"},
    {"the program's own operator, in order", "the program's own operator, in order"},
});

constexpr std::array scalar_names{"",
                                  "8-bit integer",
                                  "16-bit integer",
                                  "32-bit integer",
                                  "64-bit integer",
                                  "128-bit integer",
                                  "16-bit float",
                                  "32-bit float",
                                  "64-bit float",
                                  "128-bit float",
                                  "long double"};
constexpr std::array<std::size_t, scalar_names.size()> scalar_bytes{
    1, 1, 2, 4, 8, 16, 2, 4, 8, 16, sizeof(long double)};

/// A signature may come from another process, so its values are not taken on trust.
template <class Table, class Value>
auto entry_for(const Table& table, Value value) {
  return table[static_cast<std::size_t>(value) % table.size()];
}

} // namespace

bool collective_signature::is_same_call(const collective_signature& other) const {
  const auto family = [](kind each) {
    return static_cast<unsigned>(each) & (each <= kind::alltoallv ? ~1U : ~0U);
  };
  return client == other.client && family(what) == family(other.what) && op == other.op &&
         root == other.root &&
         (numbers == other.numbers || numbers == scalar::any || other.numbers == scalar::any);
}

const char* collective_signature::name(wording words) const {
  return (client != origin::program ? entry_for(origin_names, client)
                                    : entry_for(kind_names, what))[static_cast<std::size_t>(words)];
}

const char* collective_signature::operator_name(wording words) const {
  return entry_for(reducer_names, op)[static_cast<std::size_t>(words)];
}

std::string collective_signature::text(wording words, bool is_size_rough) const {
  std::string all = name(words);
  if (client != origin::program) return all;
  const bool has_one_size = what != kind::gatherv && what != kind::scatterv &&
                            what != kind::alltoallv && what != kind::neighbours &&
                            what != kind::barrier;
  if (has_one_size || bytes != 0) {
    const bool is_total =
        what == kind::allgather || what == kind::allgatherv || what == kind::reduce_scatter;
    all += fmt::format(" of {}{} byte{}{}", is_size_rough ? "about " : "", bytes,
                       bytes == 1 ? "" : "s",
                       is_total                  ? " in all"
                       : what <= kind::alltoallv ? " a rank"
                                                 : "");
  }
  if (numbers != scalar::any) {
    all += fmt::format(" ({} x {})", bytes / entry_for(scalar_bytes, numbers),
                       entry_for(scalar_names, numbers));
  }
  if (op != reducer::none) all += fmt::format(" with {}", operator_name(words));
  if (has_root()) all += fmt::format(", root {}", root);
  return all;
}

} // namespace herald::actors
