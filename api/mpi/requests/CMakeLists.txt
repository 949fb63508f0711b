target_sources(herald PRIVATE
  completion.cpp event_loop.cpp generalised.cpp request.cpp status.cpp)
