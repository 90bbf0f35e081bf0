# What the profiler needs besides its C files.

file(GLOB page_parts CONFIGURE_DEPENDS profiler/report/*.html profiler/report/*.css profiler/report/*.js)
add_custom_command(OUTPUT report_page.c
                   COMMAND ${CMAKE_COMMAND} -DPAGE=${PROJECT_SOURCE_DIR}/profiler/report/page.html -DNAME=report_page
                           -DOUT=report_page.c -P ${PROJECT_SOURCE_DIR}/cmake/EmbedPage.cmake
                   DEPENDS ${page_parts} cmake/EmbedPage.cmake)
target_sources(floor_profiler PRIVATE ${PROJECT_BINARY_DIR}/report_page.c)

# The machine's peak is that of fused multiply-adds.
set_source_files_properties(profiler/machine.c PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)

pkg_check_modules(IGRAPH IMPORTED_TARGET igraph>=0.10)
if(IGRAPH_FOUND)
  add_module(analysis SOURCES profiler/analysis/analysis.c USES PkgConfig::IGRAPH pthread)
else()
  message(NOTICE "Without igraph 0.10 (libigraph-dev), profiles have no critical path, no drawing and no --graph.")
endif()
