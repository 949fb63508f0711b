target_sources(herald PRIVATE
  failure.cpp handle_hold.cpp late_ranks.cpp library.cpp)
