# Instrumented code is slow to optimise, and the tools do little work in the tests.
if(HERALD_SANITIZE)
  add_compile_options(-O0)
endif()

# Finding jobs, and putting what they show into words.
herald_layer(herald_watch
  watch/activity.cpp watch/deadlock.cpp watch/diagnosis.cpp watch/explanation.cpp
  watch/formatting.cpp watch/job_sample.cpp watch/job_state.cpp watch/lasting_calls.cpp watch/selection.cpp
  watch/summary.cpp watch/timeline.cpp)
target_link_libraries(herald_watch PUBLIC herald_setup)

# What `herald stats` and `herald top` show, with no terminal. The tests use this too.
herald_layer(herald_views
  herald/stats.cpp herald/top/frame.cpp herald/top/heat_map.cpp herald/top/history.cpp
  herald/top/lines.cpp herald/top/tables.cpp)
target_link_libraries(herald_views PUBLIC herald_watch nlohmann_json::nlohmann_json)

add_executable(herald_tool
  herald/info.cpp herald/main.cpp herald/top/terminal.cpp herald/top/top.cpp)
set_target_properties(herald_tool PROPERTIES OUTPUT_NAME herald)
target_link_libraries(herald_tool PRIVATE herald_views CLI11::CLI11 PkgConfig::ncurses)

# Host lists and maps. The tests use these too.
herald_layer(herald_maps mpiexec/host_list.cpp mpiexec/host_names.cpp mpiexec/rank_map.cpp)
target_link_libraries(herald_maps PUBLIC herald_transport)

add_executable(mpiexec
  mpiexec/abi.cpp mpiexec/command_line.cpp mpiexec/hand_off.cpp mpiexec/input_relay.cpp
  mpiexec/job.cpp mpiexec/job_control.cpp mpiexec/job_failure.cpp mpiexec/leftover_processes.cpp
  mpiexec/linkage.cpp mpiexec/main.cpp mpiexec/option_aliases.cpp mpiexec/other_launcher.cpp
  mpiexec/output.cpp mpiexec/plan.cpp mpiexec/pmi_server.cpp mpiexec/process.cpp
  mpiexec/process_tree.cpp mpiexec/pseudo_terminal.cpp mpiexec/rank_reports.cpp
  mpiexec/record_collector.cpp mpiexec/remote_job.cpp mpiexec/remote_rank.cpp
  mpiexec/remote_world.cpp mpiexec/signal_inbox.cpp mpiexec/spawning.cpp mpiexec/stand_ins.cpp
  mpiexec/supervisor.cpp mpiexec/terminal_input.cpp mpiexec/world.cpp mpiexec/world_list.cpp)
target_link_libraries(mpiexec PRIVATE herald_maps herald_watch PkgConfig::elf)
herald_precompile(mpiexec <fmt/format.h>)

foreach(tool herald_tool mpiexec)
  target_compile_definitions(${tool} PRIVATE HERALD_VERSION="${PROJECT_VERSION}")
  target_link_options(${tool} PRIVATE LINKER:--as-needed)
endforeach()

# Second names are links, and the compiler wrapper looks at the name that it was called by.
set(bin ${PROJECT_BINARY_DIR}/bin)
set(fortran_compiler gfortran)
if(HERALD_FORTRAN_COMPILER)
  set(fortran_compiler ${HERALD_FORTRAN_COMPILER})
endif()
configure_file(mpicc ${bin}/mpicc @ONLY)
# Meson tries all the usual names, and would prefer another MPI's to a missing one.
set(wrappers mpicxx mpic++ mpiCC mpifort mpif90 mpif77)
list(TRANSFORM wrappers PREPEND ${bin}/)
foreach(wrapper ${wrappers})
  file(CREATE_LINK mpicc ${wrapper} SYMBOLIC)
endforeach()
file(CREATE_LINK mpiexec ${bin}/mpirun SYMBOLIC)

install(TARGETS herald_tool mpiexec RUNTIME DESTINATION bin)
install(PROGRAMS ${bin}/mpicc ${wrappers} ${bin}/mpirun DESTINATION bin)
