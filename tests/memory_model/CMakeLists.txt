find_path(HERALD_RELACY_DIR relacy/relacy.hpp)
if(NOT HERALD_RELACY_DIR)
  herald_test(memory_model.all echo "SKIPPED: not installed: Relacy")
  return()
endif()

# Relacy replaces the allocator and defines many macros, so it stays in a file of its own. It
# switches stacks with longjmp, which a fortified build refuses.
add_library(model_checker OBJECT checker.cpp)
target_include_directories(model_checker SYSTEM PRIVATE ${HERALD_RELACY_DIR})
target_compile_options(model_checker PRIVATE -U_FORTIFY_SOURCE)
target_compile_options(model_checker PUBLIC -O1 -fno-sized-deallocation) # It has no sized delete.

# Herald's own sources are compiled again, with the checker's atomics.
set(checked actors/kernel/turn.cpp transport/shm/inbox.cpp transport/shm/ring.cpp
  memory/cpu/cache_copy.cpp memory/layout/buffer.cpp memory/layout/layout.cpp memory/layout/layout_walker.cpp)
list(TRANSFORM checked PREPEND ${PROJECT_SOURCE_DIR}/)
add_executable(memory_model main.cpp rings.cpp turns.cpp ${checked})
target_compile_options(memory_model PRIVATE -include ${CMAKE_CURRENT_SOURCE_DIR}/checked_atomics.hpp)
target_link_libraries(memory_model PRIVATE model_checker Boost::headers fmt::fmt)
herald_test(memory_model.all memory_model 100000)
