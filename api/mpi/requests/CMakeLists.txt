target_sources(herald PRIVATE
  completion.cpp event_loop.cpp request.cpp status.cpp)
