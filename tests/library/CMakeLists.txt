set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_test(NAME library_exports COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/exports.sh ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})

if(GRAPHOPT_SANITIZE)
  set(host_flags -fsanitize=${GRAPHOPT_SANITIZE})
endif()
add_test(NAME library_installed
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/installed.sh ${PROJECT_BINARY_DIR} ${CMAKE_INSTALL_LIBDIR} ${host_flags})

# That test builds these itself. Here they get the compile commands that clang-tidy needs.
add_library(library_guests OBJECT EXCLUDE_FROM_ALL faulty_plugin.c ${PROJECT_SOURCE_DIR}/examples/host.c
            ${PROJECT_SOURCE_DIR}/examples/plugin.c)
target_link_libraries(library_guests PRIVATE graphopt::plugin)

add_executable(ops_page ops_page.c)
target_link_libraries(ops_page PRIVATE graphopt-testing)
add_test(NAME library_ops_page WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
         COMMAND sh -c "\"$0\" | diff docs/ops.md - || { echo 'docs/ops.md is stale: run make docs'; false; }"
                 $<TARGET_FILE:ops_page>)

# The first program on a page of docs/, as it stands there.
function(add_program_from_page name page)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/${page})
  file(READ ${PROJECT_SOURCE_DIR}/docs/${page} text)
  string(REGEX MATCH "```c\n([^`]*)```" example "${text}")
  file(CONFIGURE OUTPUT ${name}.c CONTENT "@CMAKE_MATCH_1@" @ONLY)
  add_executable(${name} ${CMAKE_CURRENT_BINARY_DIR}/${name}.c)
  target_link_libraries(${name} PRIVATE graphopt)
endfunction()

add_program_from_page(library_building building.md)
add_test(NAME library_building COMMAND library_building)
set_tests_properties(library_building PROPERTIES PASS_REGULAR_EXPRESSION "^loss: 0.0000\n$")

add_program_from_page(library_example library.md)
add_test(NAME library_example COMMAND library_example ${PROJECT_SOURCE_DIR}/examples/residual.onnx result.onnx)
set_tests_properties(library_example PROPERTIES PASS_REGULAR_EXPRESSION "^transposes: 1; fully verified\n$")
