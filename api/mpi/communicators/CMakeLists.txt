target_sources(herald PRIVATE
  assembly.cpp attributes.cpp caching.cpp communicator.cpp duplication.cpp from_groups.cpp group.cpp
  group_constructors.cpp hints.cpp intercommunicators.cpp split_by_type.cpp splitting.cpp)
