target_sources(herald PRIVATE
  agreements.cpp checkpoints.cpp failures.cpp)
