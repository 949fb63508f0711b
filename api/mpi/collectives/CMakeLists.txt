target_sources(herald PRIVATE
  call.cpp data_movement.cpp neighbours.cpp operator.cpp reductions.cpp run_schedule.cpp strays.cpp)
