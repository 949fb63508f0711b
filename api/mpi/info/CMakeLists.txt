target_sources(herald PRIVATE
  info.cpp)
