find_package(Catch2 REQUIRED)
include_directories(${PROJECT_SOURCE_DIR})
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION_RELEASE OFF)
# Most tests take longer to optimise than to run. Those that fill and compare much data get -O1.
add_compile_options($<$<CONFIG:Release>:-O0>)

# Every test has a time limit.
function(herald_test name program)
  if(TARGET ${program})
    set(program $<TARGET_FILE:${program}>)
  endif()
  add_test(NAME ${name} COMMAND ${PROJECT_SOURCE_DIR}/tests/support/run-test ${program} ${ARGN})
  set_tests_properties(${name} PROPERTIES TIMEOUT 180 SKIP_RETURN_CODE 77
    ENVIRONMENT TSAN_OPTIONS=suppressions=${PROJECT_SOURCE_DIR}/tests/support/tsan.supp)
endfunction()

add_library(test_shell OBJECT support/shell.cpp)
target_compile_definitions(test_shell PUBLIC
  BUILD_DIR="${PROJECT_BINARY_DIR}" SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# The three lower layers, in one process.
add_executable(core_tests
  memory/counter_page_test.cpp memory/heap_test.cpp memory/layout_test.cpp memory/system_test.cpp
  memory/registration_cache_test.cpp memory/run_list_test.cpp
  transport/inbox_test.cpp transport/ofi_test.cpp transport/ring_test.cpp transport/shm_test.cpp transport/tcp_test.cpp
  actors/channel_test.cpp actors/checkpoint_files_test.cpp actors/collective_test.cpp actors/failure_test.cpp
  actors/combining_tree_test.cpp actors/leftovers_test.cpp
  actors/many_peers_test.cpp actors/other_jobs_test.cpp actors/matching_test.cpp actors/one_sided_test.cpp
  actors/protocol_test.cpp actors/turn_test.cpp actors/failure_detector_test.cpp actors/waiting_test.cpp
  actors/metrics_test.cpp actors/schedules_test.cpp actors/stamp_test.cpp api/settings_test.cpp support/local_job.cpp
  verbs/costs_test.cpp verbs/datagram_stream_test.cpp verbs/datagrams_test.cpp
  verbs/faults_test.cpp verbs/ports_test.cpp verbs/regions_test.cpp
  verbs/registrations_test.cpp verbs/waking_test.cpp)
target_link_libraries(core_tests PRIVATE herald_setup test_shell Catch2::Catch2WithMain)
foreach(part memory transport tcp turn channel matching protocol collective one_sided failure waiting metrics
        settings ports checkpoint_files many_peers combining_tree datagrams)
  herald_test(core.${part} core_tests [${part}])
endforeach()

foreach(part matching protocol collective metrics) # Every transport passes the same tests.
  herald_test(core.${part}.tcp env HERALD_TRANSPORTS=tcp $<TARGET_FILE:core_tests> [${part}]~[shm])
endforeach()

# Jobs find each other over tcp.
set(transport_suite "[matching]~[shm],[protocol]~[shm]~[two_jobs],[collective]~[shm],[metrics]~[shm]")

# Of libfabric's providers, tcp counts from a region's start and has a wait object. shm does neither.
foreach(provider tcp shm)
  set(over_${provider}_provider env HERALD_TRANSPORTS=ofi HERALD_OFI_PROVIDER=${provider})
  herald_test(core.ofi.${provider} ${over_${provider}_provider} $<TARGET_FILE:core_tests> [ofi],${transport_suite})
endforeach()

herald_test(core.tls env HERALD_TRANSPORTS=tcp HERALD_ENCRYPTION=always $<TARGET_FILE:core_tests>
            [protocol]~[shm],[tcp]~[clear])

# What users touch, as real jobs.
add_library(job_main OBJECT support/job_main.cpp)
target_link_libraries(job_main PUBLIC Catch2::Catch2WithMain)
target_link_options(job_main INTERFACE LINKER:--wrap=main)
file(GLOB mpi_test_sources CONFIGURE_DEPENDS api/mpi/*_test.cpp)
list(FILTER mpi_test_sources EXCLUDE REGEX outside_init)
add_executable(mpi_tests ${mpi_test_sources} api/mpi/world.cpp)
target_link_libraries(mpi_tests PRIVATE job_main Herald::mpi_abi Herald::herald Threads::Threads)
add_executable(cpp_tests
  api/cpp/asio_test.cpp api/cpp/buffers_test.cpp api/cpp/calls_test.cpp
  api/cpp/checkpoint_test.cpp api/cpp/guest_test.cpp
  api/cpp/interface_test.cpp api/cpp/queue_test.cpp api/cpp/ranks.cpp api/cpp/region_test.cpp
  api/cpp/service_test.cpp api/cpp/channel_test.cpp api/cpp/stream_test.cpp
  api/cpp/stalled_peers_test.cpp api/cpp/task_test.cpp)
target_link_libraries(cpp_tests PRIVATE job_main Boost::headers Threads::Threads Herald::herald)
add_dependencies(cpp_tests mpiexec)
add_executable(every_function api/mpi/every_function.cpp)
target_link_options(every_function PRIVATE LINKER:--no-as-needed)
add_executable(scenario api/tools/scenario.cpp)
add_executable(hot_path api/mpi/hot_path.cpp)
add_executable(meeting api/tools/meeting.cpp)
add_executable(stuck api/tools/stuck.cpp)
add_executable(buggy api/tools/buggy.cpp)
target_compile_options(buggy PRIVATE -g -O0 -fno-lto) # The tools are to name its lines.
add_executable(watched api/tools/watched.cpp)
add_executable(survivor survival/survivor.cpp)
add_executable(mender survival/mender.cpp)
add_executable(format_1_job survival/format_1_job.cpp)
foreach(program buggy every_function format_1_job meeting mender scenario survivor stuck watched hot_path)
  target_link_libraries(${program} PRIVATE Herald::mpi_abi Threads::Threads)
endforeach()

add_executable(outside_init_tests
  api/mpi/outside_init_sessions_test.cpp api/mpi/outside_init_test.cpp
  api/mpi/outside_init_threads_test.cpp)
target_link_libraries(outside_init_tests PRIVATE Herald::mpi_abi herald_setup Catch2::Catch2WithMain)

add_executable(traveller hosts/traveller.cpp)
target_link_libraries(traveller PRIVATE Herald::herald herald_memory)
add_executable(recoverer survival/recoverer.cpp)
target_link_libraries(recoverer PRIVATE Herald::mpi_abi Herald::herald Threads::Threads)
add_executable(mourner survival/mourner.cpp)
add_executable(sluggish api/tools/sluggish.cpp)
add_executable(c_tests api/c/services.c)
foreach(program mourner sluggish c_tests)
  target_link_libraries(${program} PRIVATE Herald::herald)
endforeach()

add_executable(tool_tests
  api/tools/abi_test.cpp api/tools/check_test.cpp api/tools/debugging_test.cpp api/tools/herald_test.cpp api/tools/install_test.cpp
  api/tools/mpiexec_test.cpp api/tools/stats_test.cpp api/tools/top_test.cpp api/tools/why_test.cpp
  api/tools/dynamic_test.cpp api/tools/services_test.cpp api/tools/typed_calls_test.cpp
  hosts/encryption_test.cpp hosts/hosts_test.cpp hosts/ofi_jobs_test.cpp survival/restart_test.cpp
  api/fortran/programs_test.cpp api/shmem/jobs_test.cpp survival/soak_test.cpp survival/stored_formats_test.cpp survival/survival_test.cpp
  verbs/jobs_test.cpp)
target_link_libraries(tool_tests PRIVATE herald_views test_shell Catch2::Catch2WithMain)
add_dependencies(tool_tests
  buggy matrix_product meeting mpiexec herald_tool scenario stuck heat service traveller watched
  checkpoint every_function format_1_job key_value mender mourner recoverer ring sluggish survivor
  herald_fortran other_abis)

foreach(target core_tests mpi_tests cpp_tests)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()
foreach(target core_tests mpi_tests cpp_tests tool_tests)
  herald_precompile(${target} ${CMAKE_CURRENT_SOURCE_DIR}/support/catch.hpp)
endforeach()

set(launch $<TARGET_FILE:mpiexec> --tag-output)
set(over_tcp -x HERALD_TRANSPORTS=tcp)
foreach(mode auto thread manual)
  set(in_mode -x HERALD_PROGRESS=${mode})
  foreach(ranks 1 2 3 7)
    herald_test(mpi.${mode}.${ranks} ${launch} ${in_mode} -n ${ranks} $<TARGET_FILE:mpi_tests>)
  endforeach()
  herald_test(cpp.${mode} ${launch} ${in_mode} -n 3 $<TARGET_FILE:cpp_tests>)
  herald_test(mpi.${mode}.tcp ${launch} ${in_mode} ${over_tcp} -n 3 $<TARGET_FILE:mpi_tests>)
  herald_test(mpi.${mode}.flood ${launch} ${in_mode} -x HERALD_UNEXPECTED_BUDGET=16MiB
              -n 3 $<TARGET_FILE:mpi_tests> [flood])
endforeach()
foreach(provider tcp shm)
  herald_test(mpi.ofi.${provider} ${over_${provider}_provider} ${launch} -n 3 $<TARGET_FILE:mpi_tests>)
endforeach()
if(fabric_VERSION VERSION_GREATER_EQUAL 2)
  set_property(TEST core.ofi.tcp mpi.ofi.tcp APPEND PROPERTY
    ENVIRONMENT LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/support/libfabric_2.supp)
endif()
herald_test(mpi.ofi.manual ${over_tcp_provider} HERALD_PROGRESS=manual HERALD_LARGE_PATH=push
            ${launch} -n 2 $<TARGET_FILE:mpi_tests>)
# The case that is left out waits for so many answers that its new connections take half a minute.
herald_test(mpi.idle_links ${launch} ${over_tcp} -x HERALD_TCP_LINKS=0 -x HERALD_TCP_IDLE=1ms
            -n 4 $<TARGET_FILE:mpi_tests> "[collective],[windows]~single integers and whole*")
# Most messages cost it a key exchange, and under a sanitizer those can take three minutes in all.
set_tests_properties(mpi.idle_links PROPERTIES TIMEOUT 540)
herald_test(mpi.no_launcher mpi_tests)
herald_test(mpi.no_transports ${launch} -x HERALD_TRANSPORTS=^shm -n 1 $<TARGET_FILE:mpi_tests>)
herald_test(mpi.no_spinning ${launch} -x HERALD_SPIN=0 -n 3 $<TARGET_FILE:mpi_tests>)
herald_test(mpi.no_eager_sends ${launch} -x HERALD_EAGER_LIMIT=0 -n 4 $<TARGET_FILE:mpi_tests> [collective])
herald_test(mpi.pulls_refused ${launch} -x HERALD_LARGE_PATH=pull -n 2 $<TARGET_FILE:mpi_tests> [refused])
foreach(path stream pull)
  herald_test(mpi.huge.${path} ${launch} -x HERALD_LARGE_PATH=${path} -n 2 $<TARGET_FILE:mpi_tests> [huge])
  set_tests_properties(mpi.huge.${path} PROPERTIES RUN_SERIAL ON)
endforeach()
herald_test(mpi.many_communicators ${launch} -n 2 $<TARGET_FILE:mpi_tests> [many_communicators])
herald_test(mpi.idle_memory sh -c "ulimit -n 256 && exec \"$@\"" - ${launch} -n 64
            $<TARGET_FILE:mpi_tests> [idle])
herald_test(mpi.crowd ${launch} -n 70 $<TARGET_FILE:mpi_tests> [crowd])
herald_test(mpi.tree ${launch} -n 19 $<TARGET_FILE:mpi_tests> [tree])
herald_test(mpi.outside_init ${launch} -n 2 $<TARGET_FILE:outside_init_tests>)
foreach(life only around uneven after none beside)
  herald_test(mpi.sessions.${life} ${launch} -n 3 $<TARGET_FILE:outside_init_tests> [sessions_${life}])
endforeach()
herald_test(mpi.sessions.manual.tcp ${launch} -x HERALD_PROGRESS=manual ${over_tcp}
            -n 3 $<TARGET_FILE:outside_init_tests> [sessions_only])
herald_test(mpi.hot_path ${launch} -n 2 $<TARGET_FILE:hot_path>)
herald_test(mpi.flood.tcp ${launch} ${over_tcp} -x HERALD_UNEXPECTED_BUDGET=16MiB
            -n 3 $<TARGET_FILE:mpi_tests> [flood])
# These measure memory or replace the allocator, which a sanitizer would spoil.
set_tests_properties(mpi.auto.flood mpi.thread.flood mpi.manual.flood mpi.flood.tcp mpi.huge.stream
  mpi.huge.pull mpi.idle_memory mpi.hot_path PROPERTIES LABELS no_sanitizer)
# These have more ranks than others that TSan runs, but no more threads.
set_tests_properties(mpi.auto.7 mpi.crowd mpi.tree mpi.many_communicators PROPERTIES LABELS no_tsan)
# Each of their runtimes has libfabric clear its pools, which takes TSan minutes in all. And TSan does
# not see how the shm provider orders its own memory.
set_tests_properties(core.ofi.tcp core.ofi.shm PROPERTIES LABELS no_tsan)
# These only combine modes, sizes and transports that the sanitizers see apart, and take minutes.
set_tests_properties(mpi.thread.7 mpi.manual.7 mpi.thread.tcp mpi.manual.tcp mpi.ofi.shm mpi.ofi.manual
  PROPERTIES LABELS no_sanitizer)
herald_test(cpp.tcp ${launch} ${over_tcp} -n 3 $<TARGET_FILE:cpp_tests>)
foreach(mode auto thread)
  herald_test(cpp.services.${mode} env HERALD_PROGRESS=${mode} $<TARGET_FILE:cpp_tests> [service])
endforeach()
herald_test(c.services c_tests)
herald_test(python.services env PYTHONPATH=${PROJECT_BINARY_DIR}/lib/herald/python python3 -B
            ${CMAKE_CURRENT_SOURCE_DIR}/api/python/services_test.py)
herald_test(cpp.crowd cpp_tests [crowd])
set_tests_properties(cpp.crowd PROPERTIES LABELS no_sanitizer) # It measures glibc's heap.
herald_test(cpp.no_hot_period ${launch} -x HERALD_HOT_PERIOD=0 -n 2 $<TARGET_FILE:cpp_tests>)
foreach(example heat histogram progress ring matrix_product caf_relay epoll_loop asio_loop libuv_loop)
  herald_test(example.${example} ${launch} -n 4 $<TARGET_FILE:${example}>)
endforeach()
file(GLOB_RECURSE pages RELATIVE ${PROJECT_SOURCE_DIR}/docs CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/*.md)
foreach(page ${pages})
  file(STRINGS ${PROJECT_SOURCE_DIR}/docs/${page} sessions REGEX "^```console")
  if(sessions)
    herald_test(manual.${page} python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/docs/run_page.py
                ${PROJECT_SOURCE_DIR}/docs/${page} $<TARGET_FILE_DIR:mpiexec>)
  endif()
endforeach()
foreach(part mpiexec hosts herald install packages build_systems fetch_content read_only_shm exports reference_header reference_binary hydra)
  herald_test(tools.${part} tool_tests [${part}])
endforeach()
foreach(part dynamic stats other_user endpoint prometheus top why debugging records survival restart soak
        shortage every_function stored_formats services address_space encryption typed_calls fortran fortran_abi shmem
        ofi_jobs)
  herald_test(tools.${part} tool_tests [${part}])
endforeach()
set_tests_properties(tools.fetch_content PROPERTIES TIMEOUT 540) # It builds the library anew.

# Herald does without what newer kernels have brought.
add_executable(on_linux_4_18 support/on_linux_4_18.cpp)
herald_test(old_kernel.mpi on_linux_4_18 ${launch} -n 3 $<TARGET_FILE:mpi_tests>)
herald_test(old_kernel.core on_linux_4_18 $<TARGET_FILE:core_tests> [memory],[failure])
herald_test(old_kernel.fork on_linux_4_18 $<TARGET_FILE:isolation_tests> [fork])
herald_test(old_kernel.mpiexec on_linux_4_18 $<TARGET_FILE:tool_tests> [mpiexec])

# Three tests look for files left in /dev/shm, where the last one's MPICH keeps some.
set_tests_properties(tools.mpiexec old_kernel.mpiexec tools.soak tools.hydra PROPERTIES RESOURCE_LOCK dev_shm)

# Tests with a higher cost start first. So the one that compiles runs beside those that mostly
# sleep, and no long one is left to run alone at the end.
set_tests_properties(tools.fetch_content PROPERTIES COST 300)
set_tests_properties(tools.why tools.hosts tools.survival tools.dynamic PROPERTIES COST 200)
set_tests_properties(tools.packages mpi.thread.7 cpp.crowd cpp.tcp cpp.thread core.waiting
  core.collective core.collective.tcp PROPERTIES COST 100)

# These run in a guest with Soft-RoCE or NFS. It takes both cores, and booting it takes about 10 s.
function(guest_test subject name)
  list(JOIN ARGN " && " script)
  herald_test(${subject}.${name} ${CMAKE_CURRENT_SOURCE_DIR}/guest/run-in-guest ${HERALD_GUEST_DIR} ${subject}
              sh -c "PATH=$<TARGET_FILE_DIR:mpiexec>:$PWD:$PATH && ${script}")
  set_tests_properties(${subject}.${name} PROPERTIES PROCESSORS 2 TIMEOUT 480)
endfunction()
set(HERALD_GUEST_DIR ${PROJECT_SOURCE_DIR}/build/guest CACHE PATH "Where make-guest has put its files")
set(over_verbs "export HERALD_TRANSPORTS=verbs")
guest_test(verbs core "core_tests [verbs]" ${over_verbs} "core_tests ${transport_suite}")
guest_test(verbs mpi ${over_verbs} "mpiexec -n 3 mpi_tests"
           "HERALD_PROGRESS=manual HERALD_LARGE_PATH=push mpiexec -n 2 mpi_tests"
           "HERALD_VERBS_DATAGRAM=on HERALD_VERBS_QUEUE_PAIRS=3 HERALD_TCP_IDLE=10ms mpiexec -n 3 mpi_tests"
           "HERALD_TRANSPORTS=^shm HERALD_PROGRESS=thread mpiexec -n 2 cpp_tests"
           "SHMEM_SYMMETRIC_SIZE=24M mpiexec -n 2 shmem_tests")
# rxm sizes a completion queue for 1,024 peers by default, which is more than Soft-RoCE allows.
guest_test(verbs ofi "export HERALD_TRANSPORTS=ofi HERALD_OFI_PROVIDER=verbs FI_UNIVERSE_SIZE=16"
           "core_tests [ofi],[protocol]~[shm]~[two_jobs]" "mpiexec -n 2 mpi_tests")
guest_test(verbs jobs "tool_tests [verbs_jobs]")
add_library(other_adapters MODULE verbs/other_adapters.cpp)
set_target_properties(other_adapters PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(tool_tests other_adapters core_tests)

add_executable(nfs_tests api/mpi/nfs.cpp api/mpi/world.cpp)
target_link_libraries(nfs_tests PRIVATE job_main Herald::mpi_abi)
add_dependencies(nfs_tests mpiexec)
guest_test(nfs files "mpiexec -n 3 nfs_tests")

add_subdirectory(api/shmem)
add_subdirectory(isolation)
add_subdirectory(launchers)
add_subdirectory(api/other_abis)
if(NOT HERALD_SANITIZE) # Relacy switches stacks behind a sanitizer's back.
  add_subdirectory(memory_model)
endif()

# These find most under ASan, and each takes a minute to link when optimised. So they are built only
# when asked for.
add_subdirectory(simulator EXCLUDE_FROM_ALL)
add_subdirectory(fuzz EXCLUDE_FROM_ALL)
