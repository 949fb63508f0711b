target_sources(herald PRIVATE
  failure.cpp handle_hold.cpp library.cpp)
