#include <map>
#include <random>
#include <set>

#include "tests/api/mpi/communicators.hpp"

namespace herald::test::communicators {
namespace {

MPI_TEST("a grid has its ranks in row-major order, and wraps only where it is periodic") {
  const int columns = size < 4 ? 1 : 2, rows = size / columns;
  owned_comm grid, copy, column;
  MPI_Cart_create(comm, 2, ranks{rows, columns}.data(), ranks{7, 0}.data(), 1, grid.out());
  REQUIRE(grid.is_null() == (rank >= rows * columns));
  if (grid.is_null()) return;
  MPI_Comm_dup(grid, copy.out());
  ranks dims(2), periods(2), place(2), ends(2);
  MPI_Cart_get(copy, 2, dims.data(), periods.data(), place.data());
  CHECK(joined(dims, joined(periods, place)) ==
        ranks{rows, columns, 1, 0, rank / columns, rank % columns});
  MPI_Cart_shift(grid, 0, 1 - 5 * rows, ends.data(), &ends[1]);
  const int cells = rows * columns;
  CHECK(ends == ranks{(rank - columns + cells) % cells, (rank + columns) % cells});
  MPI_Cart_shift(grid, 1, 1, ends.data(), &ends[1]);
  CHECK(ends == ranks{place[1] == 0 ? MPI_PROC_NULL : rank - 1,
                      place[1] == columns - 1 ? MPI_PROC_NULL : rank + 1});
  MPI_Cart_rank(grid, ranks{-1, columns - 1}.data(), ends.data());
  CHECK(ends[0] == cells - 1);
  MPI_Cart_sub(grid, ranks{1, 0}.data(), column.out());
  check_members(column,
                those(series(cells, 0), [&](int each) { return each % columns == place[1]; }));
  MPI_Cart_get(column, 1, dims.data(), periods.data(), place.data());
  CHECK(ranks{dims[0], periods[0], place[0]} == ranks{rows, 1, rank / columns});
}

TEST_CASE("MPI_Dims_create finds the narrowest spread") {
  if (rank != 0) return;
  const auto balanced = [](int nodes, ranks dims) {
    MPI_Dims_create(nodes, length(dims), dims.data());
    return dims;
  };
  std::map<int, int> narrowest;
  for (int a = 1; a <= 600; ++a) {
    for (int b = 1; b <= a && a * b <= 600; ++b) {
      for (int c = 1; c <= b && a * b * c <= 600; ++c) {
        int& spread = narrowest.try_emplace(a * b * c, a).first->second;
        spread = std::min(spread, a - c);
      }
    }
  }
  for (const auto& [nodes, spread] : narrowest) {
    const ranks dims = balanced(nodes, ranks(3));
    REQUIRE((dims[0] * dims[1] * dims[2] == nodes && dims[0] - dims[2] == spread));
  }
  CHECK(balanced(360, {0, 5, 0}) == ranks{9, 5, 8});
  CHECK(balanced(INT_MAX, ranks(2)) == ranks{INT_MAX, 1});
  CHECK(balanced(1 << 30, ranks(40)) == joined(ranks(30, 2), ranks(10, 1)));
  CHECK(balanced(2'095'133'040, ranks(9)).front() == 19); // No int has more divisors.
}

MPI_TEST("a graph gives back each node's neighbours in their order") {
  ranks ends, edges;
  for (int node = 0; node < size; ++node) {
    edges = joined(edges, reversed(series(node, 0)));
    ends.push_back(length(edges));
  }
  owned_comm graph;
  MPI_Graph_create(comm, size, ends.data(), edges.data(), 0, graph.out());
  int count = 0;
  MPI_Graph_neighbors_count(graph, next, &count);
  ranks found = blank(count + 1);
  MPI_Graph_neighbors(graph, next, count + 1, found.data());
  CHECK(found == reversed(series(next + 1, -1)));
  MPI_Topo_test(graph, &count);
  CHECK(count == MPI_GRAPH);
}

MPI_TEST("an edge of a distributed graph reaches both its ends, whichever rank names it") {
  std::mt19937 random(11);
  const auto any = [&] { return static_cast<int>(random() % static_cast<unsigned>(size)); };
  ranks from, to, weights;
  std::multiset<std::pair<int, int>> in, out;
  for (int weight = 0; weight < 60; ++weight) {
    const int source = any(), destination = any();
    if (source == rank) out.emplace(destination, weight);
    if (destination == rank) in.emplace(source, weight);
    if (any() != rank) continue;
    from.push_back(source), to.push_back(destination), weights.push_back(weight);
  }
  owned_comm graph;
  MPI_Dist_graph_create(comm, length(from), from.data(), ranks(from.size(), 1).data(), to.data(),
                        weights.data(), MPI_INFO_NULL, 0, graph.out());
  int indegree = 0, outdegree = 0, weighted = 0;
  MPI_Dist_graph_neighbors_count(graph, &indegree, &outdegree, &weighted);
  CHECK(weighted == 1);
  ranks in_weights = from = blank(indegree), out_weights = to = blank(outdegree);
  MPI_Dist_graph_neighbors(graph, indegree, from.data(), in_weights.data(), outdegree, to.data(),
                           out_weights.data());
  const auto paired = [](const ranks& ends, const ranks& loads) {
    std::multiset<std::pair<int, int>> pairs;
    for (std::size_t i = 0; i < ends.size(); ++i) pairs.emplace(ends[i], loads[i]);
    return pairs;
  };
  CHECK(paired(from, in_weights) == in);
  CHECK(paired(to, out_weights) == out);
}

} // namespace
} // namespace herald::test::communicators
