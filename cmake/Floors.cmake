# A floor is a folder that may use only the floors under it. Each gets an include directory that holds a link to
# its own folder and nothing else, so a header from higher up is simply not found.
function(add_floor name)
  cmake_parse_arguments(FLOOR "" "FOLDER;EXCEPT" "GLOB;USES" ${ARGN})
  if(NOT FLOOR_FOLDER)
    set(FLOOR_FOLDER ${name})
  endif()
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${FLOOR_GLOB})
  if(FLOOR_EXCEPT)
    list(FILTER sources EXCLUDE REGEX "^${FLOOR_EXCEPT}")
  endif()

  set(view ${PROJECT_BINARY_DIR}/floors/${name})
  file(MAKE_DIRECTORY ${view})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${FLOOR_FOLDER} ${view}/${FLOOR_FOLDER} SYMBOLIC)

  add_library(floor_${name} OBJECT ${sources})
  target_include_directories(floor_${name} PUBLIC ${view} ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(floor_${name} PUBLIC ${FLOOR_USES})
endfunction()

# Compiles a floor's .proto files. For formats/onnx/onnx.proto the header is "formats/onnx/onnx.pb-c.h".
function(add_schemas name)
  file(GLOB_RECURSE schemas CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${name}/*.proto)
  set(generated ${PROJECT_BINARY_DIR}/schemas/${name})
  file(MAKE_DIRECTORY ${generated})
  list(TRANSFORM schemas PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE schema_paths)
  foreach(schema ${schemas})
    string(REGEX REPLACE "\\.proto$" ".pb-c" stem ${generated}/${schema})
    add_custom_command(OUTPUT ${stem}.c ${stem}.h
                       COMMAND ${PROTOC_C} --c_out=${generated} ${schema}
                       WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                       DEPENDS ${schema_paths})
    target_sources(floor_${name} PRIVATE ${stem}.c ${stem}.h)
  endforeach()
  target_include_directories(floor_${name} SYSTEM PUBLIC ${generated})
endfunction()

# Other projects know graphopt-core as graphopt::core, whether they find the package or fetch the source.
function(publish name)
  string(REPLACE graphopt- "" short_name ${name})
  add_library(graphopt::${short_name} ALIAS ${name})
  set_target_properties(${name} PROPERTIES EXPORT_NAME ${short_name})
  target_include_directories(${name} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
endfunction()

# A plug-in links no library: it calls the one that loads it.
function(add_plugin_interface)
  add_library(graphopt-plugin INTERFACE)
  publish(graphopt-plugin)
endfunction()

function(add_public_library name)
  add_library(${name} SHARED)
  target_link_libraries(${name} PRIVATE ${ARGN})
  publish(${name})
  target_link_options(${name} PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
  set_target_properties(${name} PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
endfunction()

# A part that module_load() finds beside the library, in the build tree and once installed.
function(add_module name)
  cmake_parse_arguments(MODULE "" "" "SOURCES;USES" ${ARGN})
  set(folder graphopt-${PROJECT_VERSION})
  add_library(module_${name} MODULE ${MODULE_SOURCES})
  set_target_properties(module_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name}
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${folder})
  target_link_libraries(module_${name} PRIVATE ${MODULE_USES})
  target_link_options(module_${name} PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
  add_dependencies(graphopt module_${name})
  install(TARGETS module_${name} DESTINATION ${CMAKE_INSTALL_LIBDIR}/${folder} COMPONENT ${name})
endfunction()
