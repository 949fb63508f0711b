target_sources(herald PRIVATE
  call.cpp movements.cpp neighbours.cpp operator.cpp reductions.cpp running.cpp)
