target_sources(herald PRIVATE
  group.cpp group_constructors.cpp)
