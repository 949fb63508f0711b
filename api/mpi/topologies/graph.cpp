// Graphs that every rank knows whole.

#include "api/mpi/topologies/common.hpp"

namespace herald::mpi {
namespace {

struct whole_graph : topology {
  static constexpr int own_kind = MPI_GRAPH;
  static constexpr const char* kind_name = "graph";

  /// Checks the graph against the communicator that is to hold it.
  whole_graph(const communicator& comm, int nnodes, const int indx[], const int targets[])
      : topology{own_kind, {}, {}} {
    if (nnodes > comm.size())
      fail(MPI_ERR_ARG, "nnodes is {}, but the communicator has {} ranks", nnodes, comm.size());
    int edge_count = 0;
    for (const int end : sized_array(indx, "indx", nnodes, "nnodes")) {
      if (end < edge_count)
        fail(MPI_ERR_ARG, "indx[{}] is {}, but must be at least {}", ends.size(), end, edge_count);
      ends.push_back(edge_count = end);
    }
    for (const int node : sized_array(targets, "edges", edge_count, "indx")) {
      if (node < 0 || node >= nnodes)
        fail(MPI_ERR_ARG, "edges[{}] is {}, but nnodes is {}", edges.size(), node, nnodes);
      edges.push_back(node);
    }
    if (comm.core_comm.rank >= nnodes) return;
    const std::span own = neighbours_of(comm.core_comm.rank);
    destinations = sources = {own.begin(), own.end()};
  }

  std::span<const int> neighbours_of(int rank) const {
    if (rank < 0 || rank >= std::ssize(ends))
      fail(MPI_ERR_RANK, "rank is {}, but the graph has {} nodes", rank, ends.size());
    const auto node = static_cast<std::size_t>(rank);
    return {edges.begin() + (node == 0 ? 0 : ends[node - 1]), edges.begin() + ends[node]};
  }

  std::vector<int> ends; ///< Where each node's edges end.
  std::vector<int> edges;
};

} // namespace

void Graph_create(MPI_Comm comm_old, int nnodes, const int indx[], const int edges[],
                  int /*reorder*/, MPI_Comm* comm_graph) {
  const communicator& parent = intracomm_of(comm_old, "comm_old");
  MPI_Comm& result = required(comm_graph, "comm_graph") = MPI_COMM_NULL;
  auto graph = std::make_shared<whole_graph>(parent, nnodes, indx, edges);
  const comm_ref made = first_ranks_of(parent, nnodes);
  if (!made) return;
  made->shape = std::move(graph);
  result = made->handle;
}

void Graph_map(MPI_Comm comm, int nnodes, const int indx[], const int edges[], int* newrank) {
  const communicator& whole = intracomm_of(comm);
  const whole_graph graph(whole, nnodes, indx, edges);
  required(newrank, "newrank") =
      whole.core_comm.rank < std::ssize(graph.ends) ? whole.core_comm.rank : MPI_UNDEFINED;
}

void Graphdims_get(MPI_Comm comm, int* nnodes, int* nedges) {
  const auto& graph = shape_of<whole_graph>(*comm_of(comm));
  required(nnodes, "nnodes") = static_cast<int>(graph.ends.size());
  required(nedges, "nedges") = static_cast<int>(graph.edges.size());
}

void Graph_get(MPI_Comm comm, int maxindex, int maxedges, int indx[], int edges[]) {
  const auto& graph = shape_of<whole_graph>(*comm_of(comm));
  give_numbers(graph.ends, indx, "indx", maxindex, "maxindex");
  give_numbers(graph.edges, edges, "edges", maxedges, "maxedges");
}

void Graph_neighbors_count(MPI_Comm comm, int rank, int* nneighbors) {
  required(nneighbors, "nneighbors") =
      static_cast<int>(shape_of<whole_graph>(*comm_of(comm)).neighbours_of(rank).size());
}

void Graph_neighbors(MPI_Comm comm, int rank, int maxneighbors, int neighbors[]) {
  give_numbers(shape_of<whole_graph>(*comm_of(comm)).neighbours_of(rank), neighbors, "neighbors",
               maxneighbors, "maxneighbors");
}

} // namespace herald::mpi
