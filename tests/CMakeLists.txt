pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka)
require(CMOCKA_FOUND "cmocka for its tests" libcmocka-dev)

# Every floor with nothing hidden, and the helpers that tests share.
file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(graphopt-testing SHARED ${support})
target_link_libraries(graphopt-testing PRIVATE ${all_floors} PUBLIC PkgConfig::CMOCKA PkgConfig::JANSSON
                      protobuf-c::protobuf-c OpenMP::OpenMP_C m)
target_include_directories(graphopt-testing PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}
                           $<TARGET_PROPERTY:floor_verifier,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(graphopt-testing PUBLIC SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                           BINARY_DIR="${PROJECT_BINARY_DIR}")

# tests/graph/test_text.c is the program and the test graph_text.
file(GLOB tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.c)
list(FILTER tests EXCLUDE REGEX "^cuda/")
foreach(source ${tests})
  string(REGEX REPLACE "(.*)/test_(.*)\\.c" "\\1_\\2" name ${source})
  add_executable(${name} ${source})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_link_libraries(${name} PRIVATE graphopt-testing)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
target_link_libraries(builder_networks PRIVATE example_networks)
add_dependencies(cli_command graphopt-cli)
target_link_libraries(trainer_steps PRIVATE example_networks)
add_dependencies(trainer_command graphopt-cli)
add_dependencies(graphopt-testing module_analysis)

add_subdirectory(cuda)
add_subdirectory(differential)
add_subdirectory(fuzz)
add_subdirectory(library)
add_subdirectory(limits)
target_link_libraries(limits_threads PRIVATE limits_jobs)

# igraph is the oracle for minimum cuts, and the peer in their benchmark.
pkg_check_modules(IGRAPH REQUIRED IMPORTED_TARGET igraph)
target_link_libraries(layout_cut PRIVATE PkgConfig::IGRAPH)

add_executable(profiler_races ${PROJECT_SOURCE_DIR}/bench/profiler_races.c)
target_link_libraries(profiler_races PRIVATE graphopt-testing)

add_executable(layout_scaling ${PROJECT_SOURCE_DIR}/bench/layout_scaling.c)
target_link_libraries(layout_scaling PRIVATE ${core_floors} PkgConfig::IGRAPH)
