target_sources(herald_transport PRIVATE
  bootstrap.cpp address_lookups.cpp environment.cpp host_name.cpp launcher_process.cpp
  launcher_sockets.cpp membership.cpp name_service.cpp pmi1_link.cpp pmi2_link.cpp pmi_socket.cpp
  pmi_wire.cpp pmix_link.cpp process_mapping.cpp spawn_request.cpp spawned_jobs.cpp
  supervisor_link.cpp)

# Only the headers: libpmix is loaded at run time, so that one build runs where it is absent.
pkg_check_modules(pmix REQUIRED pmix)
target_include_directories(herald_transport SYSTEM PRIVATE ${pmix_INCLUDE_DIRS})
target_link_libraries(herald_transport PRIVATE ${CMAKE_DL_LIBS})
