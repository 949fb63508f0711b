target_sources(herald PRIVATE
  disconnect.cpp join.cpp names.cpp ports.cpp spawn.cpp)
