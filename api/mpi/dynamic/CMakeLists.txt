target_sources(herald PRIVATE
  introductions.cpp spawn.cpp)
