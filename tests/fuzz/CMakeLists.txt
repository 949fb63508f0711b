add_executable(fuzz checkpoints.cpp fabrics.cpp frames.cpp launching.cpp options.cpp records.cpp
  sockets.cpp ${PROJECT_SOURCE_DIR}/api/tools/mpiexec/pmi_server.cpp)
target_link_libraries(fuzz PRIVATE simulation herald_maps PkgConfig::sodium)

# ./dev fuzz builds all layers with Clang, and with the coverage that guides libFuzzer.
add_library(guided_fuzzing OBJECT EXCLUDE_FROM_ALL guided.cpp)
target_link_libraries(guided_fuzzing PUBLIC herald_memory)
if(HERALD_SANITIZE MATCHES fuzzer)
  target_link_libraries(fuzz PRIVATE guided_fuzzing)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
else()
  target_sources(fuzz PRIVATE blind.cpp)
endif()
if(HERALD_SANITIZE MATCHES address)
  herald_test(fuzz.frames fuzz 100 frames)
  herald_test(fuzz.parsers fuzz 1000 stream handshake pmi hosts checkpoints options files
              placement settings pages layouts datagrams streamed messages)
endif()
