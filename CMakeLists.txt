cmake_minimum_required(VERSION 3.18)
project(graphopt VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Makes TensorFlow and ONNX models faster, and verifies the result")

string(COMPARE NOTEQUAL ${PROJECT_SOURCE_DIR} ${CMAKE_SOURCE_DIR} is_subproject)
option(GRAPHOPT_CORE_ONLY "Build only libgraphopt-core, which needs protobuf-c alone" ${is_subproject})
option(GRAPHOPT_TESTS "Build the tests (needs cmocka)" OFF)
option(GRAPHOPT_WERROR "Treat warnings as errors" OFF)
set(GRAPHOPT_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(GNUInstallDirs)
include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Floors.cmake)

add_floor(graph GLOB graph/*.c USES m)
add_floor(formats GLOB formats/*.c USES floor_graph protobuf-c::protobuf-c)
add_schemas(formats)
add_floor(executor GLOB executor/*.c EXCEPT "executor/(cpu|cuda|backends)/" USES floor_formats)
add_floor(rewriters GLOB rewriters/*.c USES floor_executor ${CMAKE_DL_LIBS})
set(core_floors floor_graph floor_formats floor_executor floor_rewriters)
add_public_library(graphopt-core ${core_floors})
add_plugin_interface()
if(GRAPHOPT_CORE_ONLY)
  include(cmake/Install.cmake)
  return()
endif()

add_floor(cpu FOLDER executor GLOB executor/cpu/*.c executor/cuda/*.c executor/backends/*.c
          EXCEPT "executor/(cpu/kernels|cuda/module)/"
          USES floor_executor oneDNN::dnnl OpenMP::OpenMP_C ${CMAKE_DL_LIBS})
include(cmake/Kernels.cmake)
add_floor(profiler GLOB profiler/*.c EXCEPT "profiler/(analysis|cupti)/"
          USES floor_rewriters floor_cpu PkgConfig::JANSSON)
add_schemas(profiler)
add_floor(trainer GLOB trainer/*.c USES floor_profiler)
add_floor(verifier GLOB verifier/*.c USES floor_profiler)

set(all_floors ${core_floors} floor_cpu ${kernel_floors} floor_profiler floor_trainer floor_verifier)
add_public_library(graphopt ${all_floors})
include(cmake/Profiler.cmake)
include(cmake/Cuda.cmake)

file(GLOB network_sources CONFIGURE_DEPENDS examples/networks/*.c)
add_library(example_networks OBJECT ${network_sources})
target_include_directories(example_networks PUBLIC include examples/networks)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(graphopt-cli ${cli_sources})
set_target_properties(graphopt-cli PROPERTIES OUTPUT_NAME graphopt)
target_link_libraries(graphopt-cli PRIVATE graphopt example_networks PkgConfig::JANSSON)
add_subdirectory(hosts/tensorflow)
include(cmake/Install.cmake)

if(GRAPHOPT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
