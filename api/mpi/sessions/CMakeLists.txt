target_sources(herald PRIVATE
  process_sets.cpp session.cpp)
