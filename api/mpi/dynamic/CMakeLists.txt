target_sources(herald PRIVATE
  introductions.cpp join.cpp names.cpp parting.cpp ports.cpp spawn.cpp)
