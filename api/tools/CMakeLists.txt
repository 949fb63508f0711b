# Instrumented code is slow to optimise, and the tools do little work in the tests.
if(HERALD_SANITIZE)
  add_compile_options(-O0)
endif()

herald_layer(herald_reference reference/reference.cpp)
target_link_libraries(herald_reference PUBLIC Boost::headers fmt::fmt)

# Finding jobs, and putting what they show into words.
set(watching activity collective_findings deadlock diagnosis explanation formatting job_sample
  job_state lasting_calls profile rank_stacks selection stack_tree summary timeline)
list(TRANSFORM watching REPLACE ".+" "watch/\\0.cpp")
herald_layer(herald_watch ${watching})
target_link_libraries(herald_watch PUBLIC herald_setup nlohmann_json::nlohmann_json)

# What `herald check`, `herald stats` and `herald top` show, with no terminal. The tests use this too.
herald_layer(herald_views
  check/report.cpp herald/stats.cpp herald/top/frame.cpp herald/top/heat_map.cpp herald/top/history.cpp
  herald/top/lines.cpp herald/top/tables.cpp)
target_link_libraries(herald_views PUBLIC herald_watch)

add_executable(herald_tool
  herald/info.cpp herald/main.cpp herald/reference.cpp herald/stacks/helper_commands.cpp herald/stacks/host_stacks.cpp
  herald/stacks/live_process.cpp herald/stacks/source_map.cpp herald/top/terminal.cpp herald/top/top.cpp)
set_target_properties(herald_tool PROPERTIES OUTPUT_NAME herald)
target_link_libraries(herald_tool PRIVATE herald_views CLI11::CLI11 PkgConfig::dw PkgConfig::ncurses)

# `herald check` is a job, so it is a program of its own, on the library that users link.
add_executable(herald_check check/main.cpp check/trial.cpp)
set_target_properties(herald_check PROPERTIES OUTPUT_NAME check
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/herald INSTALL_RPATH "$ORIGIN/..")
target_link_libraries(herald_check PRIVATE herald herald_views CLI11::CLI11)
add_dependencies(herald_tool herald_check)
install(TARGETS herald_check RUNTIME DESTINATION lib/herald)

# From a command line to each rank's host and cores. The tests use this too.
set(planning allocation command_line cpu_lists help host_bindings host_list host_names job_request
  option_actions option_use options output_format placement placement_options plan rank_file rank_map
  text_file)
list(TRANSFORM planning REPLACE ".+" "mpiexec/\\0.cpp")
herald_layer(herald_maps ${planning})
target_link_libraries(herald_maps PUBLIC herald_transport PRIVATE PkgConfig::icu)

set(launching abi hand_off input_relay ipv6_hosts job job_control job_failure launcher_commands
  leftover_processes linkage main other_launcher output output_file pmi_server process process_tree
  pseudo_terminal rank_reports rank_surroundings record_collector remote_job remote_rank remote_world
  signal_inbox socket_handover spawner_link spawning stand_ins supervisor terminal_input world
  world_list)
list(TRANSFORM launching REPLACE ".+" "mpiexec/\\0.cpp")
add_executable(mpiexec ${launching})
target_link_libraries(mpiexec PRIVATE herald_maps herald_watch PkgConfig::elf)
herald_precompile(mpiexec <fmt/format.h>)

foreach(tool herald_tool mpiexec)
  target_compile_definitions(${tool} PRIVATE HERALD_VERSION="${PROJECT_VERSION}")
  target_link_options(${tool} PRIVATE LINKER:--as-needed)
  target_link_libraries(${tool} PRIVATE herald_reference)
  add_custom_command(TARGET ${tool} POST_BUILD COMMAND ${tool} --write-reference ${PROJECT_BINARY_DIR}/share)
endforeach()
configure_file(herald.lua ${PROJECT_BINARY_DIR}/share/modulefiles/herald/${PROJECT_VERSION}.lua COPYONLY)
install(DIRECTORY ${PROJECT_BINARY_DIR}/share/ DESTINATION share)

# Second names are links, and the compiler wrapper looks at the name that it was called by.
set(bin ${PROJECT_BINARY_DIR}/bin)
set(fortran_compiler gfortran)
if(HERALD_FORTRAN_COMPILER)
  set(fortran_compiler ${HERALD_FORTRAN_COMPILER})
endif()
configure_file(mpicc ${bin}/mpicc @ONLY)
# Meson tries all the usual names, and would prefer another MPI's to a missing one.
set(wrappers mpicxx mpic++ mpiCC mpifort mpif90 mpif77 oshcc oshcxx oshc++)
list(TRANSFORM wrappers PREPEND ${bin}/)
foreach(wrapper ${wrappers})
  file(CREATE_LINK mpicc ${wrapper} SYMBOLIC)
endforeach()
file(CREATE_LINK mpiexec ${bin}/mpirun SYMBOLIC)
file(CREATE_LINK mpiexec ${bin}/oshrun SYMBOLIC)

install(TARGETS herald_tool mpiexec RUNTIME DESTINATION bin)
install(PROGRAMS ${bin}/mpicc ${wrappers} ${bin}/mpirun ${bin}/oshrun DESTINATION bin)
