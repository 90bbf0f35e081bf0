# `cmake --install`. The components are `runtime`, `development` and one for each module. Every path in what is
# installed is relative, so the tree may be moved.
include(CMakePackageConfigHelpers)

set(libraries graphopt-core)
if(TARGET graphopt)
  list(APPEND libraries graphopt)
endif()
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/graphopt)
install(TARGETS ${libraries} graphopt-plugin EXPORT graphopt
        LIBRARY COMPONENT runtime NAMELINK_COMPONENT development
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/graphopt TYPE INCLUDE COMPONENT development)
install(EXPORT graphopt NAMESPACE graphopt:: FILE graphopt-config.cmake DESTINATION ${package_folder}
        COMPONENT development)
write_basic_package_version_file(graphopt-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/graphopt-config-version.cmake DESTINATION ${package_folder} COMPONENT development)

file(RELATIVE_PATH headers_from_library ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
foreach(library ${libraries})
  configure_file(cmake/graphopt.pc.in ${library}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${library}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT development)
endforeach()

if(NOT TARGET graphopt-cli)
  return()
endif()
file(RELATIVE_PATH library_from_command ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_property(TARGET graphopt-cli APPEND PROPERTY INSTALL_RPATH $ORIGIN/${library_from_command})
install(TARGETS graphopt-cli RUNTIME COMPONENT runtime)

add_custom_command(OUTPUT graphopt.1
                   COMMAND awk -v version=${PROJECT_VERSION} -v docs=${CMAKE_INSTALL_DOCDIR}
                           -f ${PROJECT_SOURCE_DIR}/cmake/manual.awk ${PROJECT_SOURCE_DIR}/docs/command-line.md > graphopt.1
                   DEPENDS cmake/manual.awk docs/command-line.md)
target_sources(graphopt-cli PRIVATE graphopt.1)
install(FILES ${PROJECT_BINARY_DIR}/graphopt.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT runtime)
install(FILES README.md TYPE DOC COMPONENT development)
install(DIRECTORY docs examples TYPE DOC COMPONENT development PATTERN __pycache__ EXCLUDE PATTERN build EXCLUDE)
