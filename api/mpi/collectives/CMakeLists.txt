target_sources(herald PRIVATE
  collectives.cpp operator.cpp)
