set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_test(NAME library_exports COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/exports.sh ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})

add_executable(ops_page ops_page.c)
target_link_libraries(ops_page PRIVATE graphopt-testing)
add_test(NAME library_ops_page WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
         COMMAND sh -c "\"$0\" | diff docs/ops.md - || { echo 'docs/ops.md is stale: run make docs'; false; }"
                 $<TARGET_FILE:ops_page>)

# The program in docs/library.md, as it stands there.
set(page ${PROJECT_SOURCE_DIR}/docs/library.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page})
file(READ ${page} text)
string(REGEX MATCH "```c\n([^`]*)```" example "${text}")
file(CONFIGURE OUTPUT example.c CONTENT "@CMAKE_MATCH_1@" @ONLY)
add_executable(library_example ${CMAKE_CURRENT_BINARY_DIR}/example.c)
target_link_libraries(library_example PRIVATE graphopt)
add_test(NAME library_example COMMAND library_example ${PROJECT_SOURCE_DIR}/examples/residual.onnx result.onnx)
set_tests_properties(library_example PROPERTIES PASS_REGULAR_EXPRESSION "^transposes: 1; fully verified\n$")
