add_library(limits_jobs OBJECT jobs.c)
target_include_directories(limits_jobs PUBLIC .. $<TARGET_PROPERTY:floor_graph,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(limits_jobs PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# The library is linked in, so that its allocations can be told from those of oneDNN and the C library.
add_executable(limits_allocations allocations.c)
set_target_properties(limits_allocations PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(limits_allocations PRIVATE limits_jobs ${all_floors})
foreach(function malloc calloc aligned_alloc posix_memalign free mmap munmap)
  target_link_options(limits_allocations PRIVATE LINKER:--wrap=${function})
endforeach()
add_test(NAME limits_allocations COMMAND limits_allocations 20)
