function(require found what package)
  if(NOT ${found})
    message(FATAL_ERROR "graphopt needs ${what}. On Debian and Ubuntu that is the package ${package}; "
                        "`make demo` and `make test` install what they need.")
  endif()
endfunction()

if(NOT TARGET protobuf-c::protobuf-c)
  find_path(PROTOBUF_C_INCLUDE_DIR protobuf-c/protobuf-c.h)
  require(PROTOBUF_C_INCLUDE_DIR "the headers of protobuf-c" libprotobuf-c-dev)
  find_library(PROTOBUF_C_LIBRARY protobuf-c)
  require(PROTOBUF_C_LIBRARY protobuf-c libprotobuf-c-dev)
  add_library(protobuf-c::protobuf-c UNKNOWN IMPORTED)
  set_target_properties(protobuf-c::protobuf-c PROPERTIES IMPORTED_LOCATION ${PROTOBUF_C_LIBRARY}
                                                          INTERFACE_INCLUDE_DIRECTORIES ${PROTOBUF_C_INCLUDE_DIR})
endif()
find_program(PROTOC_C protoc-c)
require(PROTOC_C protoc-c protobuf-c-compiler)
if(GRAPHOPT_CORE_ONLY)
  return()
endif()

find_package(PkgConfig)
require(PKG_CONFIG_FOUND pkg-config pkg-config)
pkg_check_modules(JANSSON IMPORTED_TARGET jansson)
require(JANSSON_FOUND Jansson libjansson-dev)
find_package(OpenMP COMPONENTS C)
require(OpenMP_C_FOUND "a C compiler with OpenMP" gcc)

# oneDNN has no .pc file, and Debian's CMake package for it demands OpenCL.
find_path(DNNL_INCLUDE_DIR oneapi/dnnl/dnnl.h)
require(DNNL_INCLUDE_DIR "the headers of oneDNN 2.6 or 3" libdnnl-dev)
find_library(DNNL_LIBRARY dnnl)
require(DNNL_LIBRARY "oneDNN 2.6 or 3" libdnnl-dev)
add_library(oneDNN::dnnl UNKNOWN IMPORTED)
set_target_properties(oneDNN::dnnl PROPERTIES IMPORTED_LOCATION ${DNNL_LIBRARY}
                                              INTERFACE_INCLUDE_DIRECTORIES ${DNNL_INCLUDE_DIR})
