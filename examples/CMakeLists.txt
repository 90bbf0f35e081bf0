# The plug-in and the host, against an installed graphopt: cmake -S examples -B out && cmake --build out
cmake_minimum_required(VERSION 3.18)
project(graphopt-examples LANGUAGES C)
find_package(graphopt REQUIRED)

add_library(reciprocal MODULE plugin.c)
set_target_properties(reciprocal PROPERTIES PREFIX "")
target_link_libraries(reciprocal PRIVATE graphopt::plugin m)

add_executable(host host.c)
target_link_libraries(host PRIVATE graphopt::graphopt)
