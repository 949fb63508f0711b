target_sources(herald PRIVATE
  attributes.cpp communicator.cpp group.cpp)
