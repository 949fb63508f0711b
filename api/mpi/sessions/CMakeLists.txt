target_sources(herald PRIVATE
  session.cpp)
