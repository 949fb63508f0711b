target_sources(herald PRIVATE
  balance.cpp cartesian.cpp distributed_graph.cpp graph.cpp shaping.cpp)
