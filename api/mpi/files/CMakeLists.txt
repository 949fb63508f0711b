target_sources(herald PRIVATE
  file.cpp)
