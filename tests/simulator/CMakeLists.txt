add_library(simulation OBJECT cluster.cpp network.cpp)
target_link_libraries(simulation PUBLIC herald_setup)
add_executable(simulator agreements.cpp checkpoints.cpp main.cpp scale.cpp traffic.cpp)
target_link_libraries(simulator PRIVATE simulation)
foreach(target simulation simulator)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()

if(HERALD_SANITIZE MATCHES address)
  herald_test(simulator.seeds simulator 0 300)
  herald_test(simulator.lossy simulator lossy 0 60)
  herald_test(simulator.false_blame simulator 29589) # A rank that is cut off ends a collective.
  herald_test(simulator.cut_coordinator simulator 16312) # The others hang up on it.
  herald_test(simulator.scale simulator scale 256 512)
  set_tests_properties(simulator.seeds PROPERTIES COST 300)
endif()
