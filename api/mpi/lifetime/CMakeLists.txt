target_sources(herald PRIVATE
  finalize_barrier.cpp lifetime.cpp sessions.cpp termination.cpp)
