// Graphs of which each rank knows only its own edges.

#include "api/mpi/comm_creation/creation_group.hpp"
#include "api/mpi/topologies/common.hpp"

namespace herald::mpi {
namespace {

struct distributed_graph : topology {
  static constexpr int own_kind = MPI_DIST_GRAPH;
  static constexpr const char* kind_name = "distributed graph";

  explicit distributed_graph(bool has_weights)
      : topology{own_kind, {}, {}}, weighted(has_weights) {}

  bool weighted;
  std::vector<int> source_weights;
  std::vector<int> destination_weights;
};

/// One end of an edge, on its way to the rank that it belongs to.
struct edge_end {
  int owner;
  int is_outgoing;
  int neighbour;
  int weight;

  friend auto operator<=>(const edge_end&, const edge_end&) = default;
};

std::vector<int> checked_nodes(const communicator& comm, std::span<const int> ranks,
                               const char* name, bool may_be_null) {
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    if (!comm.core_comm.members.contains(ranks[i]) && (!may_be_null || ranks[i] != MPI_PROC_NULL))
      fail_rank(comm, MPI_ERR_RANK, fmt::format("{}[{}]", name, i).c_str(), ranks[i]);
  }
  return {ranks.begin(), ranks.end()};
}

/// Without weights, each edge weighs 1.
std::vector<int> checked_weights(const int* weights, const char* name, std::size_t edges) {
  std::vector<int> result(edges, 1);
  if (weights == MPI_UNWEIGHTED || edges == 0) return result;
  if (weights == MPI_WEIGHTS_EMPTY)
    fail(MPI_ERR_ARG, "{} is MPI_WEIGHTS_EMPTY, but there are {} edges", name, edges);
  std::copy_n(&required(weights, name), edges, result.begin());
  for (std::size_t i = 0; i < edges; ++i) {
    if (result[i] < 0)
      fail(MPI_ERR_ARG, "{}[{}] is {}, but must not be negative", name, i, result[i]);
  }
  return result;
}

/// Returns the ends that are this rank's. Each goes forward by one bit of its distance in a round,
/// so a rank talks to log(size) others, however the graph is spread.
std::vector<edge_end> deliver_to_owners(creation_group& everyone, std::vector<edge_end> ends) {
  const int rank = everyone.rank();
  const int size = everyone.size();
  for (int step = 1; step < size; step *= 2) {
    const auto stays = [&](const edge_end& each) {
      return ((each.owner - rank + size) % size & step) == 0;
    };
    const auto leaving = std::partition(ends.begin(), ends.end(), stays);
    std::string message;
    memory::put_list(message, std::span(leaving, ends.end()));
    ends.erase(leaving, ends.end());
    message = everyone.pass(message, (rank + step) % size, (rank - step + size) % size);
    const std::vector arrived = memory::record_reader(message).take_list<edge_end>();
    ends.insert(ends.end(), arrived.begin(), arrived.end());
  }
  // Both ends of several edges between the same two ranks then come in the same order.
  std::ranges::sort(ends);
  return ends;
}

MPI_Comm with_graph(const communicator& parent, distributed_graph graph, const info_object& hints) {
  const comm_ref made = first_ranks_of(parent, parent.size());
  made->shape = std::make_shared<distributed_graph>(std::move(graph));
  adopt_hints(*made, hints);
  return made->handle;
}

} // namespace

void Dist_graph_create_adjacent(MPI_Comm comm_old, int indegree, const int sources[],
                                const int* sourceweights, int outdegree, const int destinations[],
                                const int* destweights, MPI_Info info, int /*reorder*/,
                                MPI_Comm* comm_dist_graph) {
  const communicator& parent = intracomm_of(comm_old, "comm_old");
  MPI_Comm& result = required(comm_dist_graph, "comm_dist_graph") = MPI_COMM_NULL;
  distributed_graph graph(sourceweights != MPI_UNWEIGHTED || destweights != MPI_UNWEIGHTED);
  graph.sources =
      checked_nodes(parent, sized_array(sources, "sources", indegree, "indegree"), "sources", true);
  graph.destinations =
      checked_nodes(parent, sized_array(destinations, "destinations", outdegree, "outdegree"),
                    "destinations", true);
  graph.source_weights = checked_weights(sourceweights, "sourceweights", graph.sources.size());
  graph.destination_weights =
      checked_weights(destweights, "destweights", graph.destinations.size());
  result = with_graph(parent, std::move(graph), hints_in(info));
}

void Dist_graph_create(MPI_Comm comm_old, int n, const int sources[], const int degrees[],
                       const int destinations[], const int* weights, MPI_Info info, int /*reorder*/,
                       MPI_Comm* comm_dist_graph) {
  const communicator& parent = intracomm_of(comm_old, "comm_old");
  MPI_Comm& result = required(comm_dist_graph, "comm_dist_graph") = MPI_COMM_NULL;
  const info_object hints = hints_in(info);
  const std::vector nodes =
      checked_nodes(parent, sized_array(sources, "sources", n, "n"), "sources", false);
  const std::span counts = sized_array(degrees, "degrees", n, "n");
  std::vector<int> from;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (counts[i] < 0)
      fail(MPI_ERR_ARG, "degrees[{}] is {}, but must not be negative", i, counts[i]);
    from.insert(from.end(), static_cast<std::size_t>(counts[i]), nodes[i]);
  }
  const std::vector to =
      checked_nodes(parent,
                    sized_array(destinations, "destinations", static_cast<int>(from.size()),
                                "the sum of degrees"),
                    "destinations", false);
  const std::vector weight = checked_weights(weights, "weights", to.size());
  std::vector<edge_end> ends;
  for (std::size_t i = 0; i < to.size(); ++i)
    ends.insert(ends.end(), {{from[i], 1, to[i], weight[i]}, {to[i], 0, from[i], weight[i]}});

  creation_group everyone(parent.core_comm);
  distributed_graph graph(weights != MPI_UNWEIGHTED);
  for (const edge_end& each : deliver_to_owners(everyone, std::move(ends))) {
    const bool out = each.is_outgoing != 0;
    (out ? graph.destinations : graph.sources).push_back(each.neighbour);
    (out ? graph.destination_weights : graph.source_weights).push_back(each.weight);
  }
  result = with_graph(parent, std::move(graph), hints);
}

void Dist_graph_neighbors_count(MPI_Comm comm, int* indegree, int* outdegree, int* weighted) {
  const auto& graph = shape_of<distributed_graph>(*comm_of(comm));
  required(indegree, "indegree") = static_cast<int>(graph.sources.size());
  required(outdegree, "outdegree") = static_cast<int>(graph.destinations.size());
  required(weighted, "weighted") = graph.weighted;
}

void Dist_graph_neighbors(MPI_Comm comm, int maxindegree, int sources[], int* sourceweights,
                          int maxoutdegree, int destinations[], int* destweights) {
  const auto& graph = shape_of<distributed_graph>(*comm_of(comm));
  const auto wants = [&](const int* weights) {
    return graph.weighted && weights != MPI_UNWEIGHTED && weights != MPI_WEIGHTS_EMPTY;
  };
  give_numbers(graph.sources, sources, "sources", maxindegree, "maxindegree");
  give_numbers(graph.destinations, destinations, "destinations", maxoutdegree, "maxoutdegree");
  if (wants(sourceweights))
    give_numbers(graph.source_weights, sourceweights, "sourceweights", maxindegree, "maxindegree");
  if (wants(destweights)) {
    give_numbers(graph.destination_weights, destweights, "destweights", maxoutdegree,
                 "maxoutdegree");
  }
}

} // namespace herald::mpi
