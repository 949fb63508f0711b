target_sources(herald PRIVATE
  creation_group.cpp duplication.cpp from_groups.cpp group_addresses.cpp intercommunicators.cpp key_privacy.cpp
  split_by_type.cpp splitting.cpp)
