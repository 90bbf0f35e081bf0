# Every build of the tests compiles the targets, and one with libFuzzer's instrumentation links them.
add_library(fuzz_targets OBJECT fuzz.c numbers.c)
target_link_libraries(fuzz_targets PRIVATE ${all_floors})
target_compile_definitions(fuzz_targets PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}")
if(GRAPHOPT_SANITIZE MATCHES fuzzer-no-link)
  add_executable(fuzz)
  target_link_libraries(fuzz PRIVATE fuzz_targets ${all_floors})
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer LINKER:--wrap=file_map,--wrap=crc_matches,--wrap=calloc)
endif()
