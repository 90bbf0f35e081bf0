set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_library(sweeping STATIC expectation.c routes.c shrink.c sweep.c)
target_link_libraries(sweeping PUBLIC graphopt-testing PRIVATE cuda_double)

# For `make test-random` and `make test-oracles`.
add_executable(random_sweep main.c export.c)
target_link_libraries(random_sweep PRIVATE sweeping)

target_link_libraries(differential_random PRIVATE sweeping)
