target_sources(herald PRIVATE
  cartesian.cpp common.cpp dims_create.cpp distributed_graph.cpp graph.cpp)
