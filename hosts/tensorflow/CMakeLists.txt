# TensorFlow takes one device type from each file, and loads every file in a folder.
set(folder graphopt-${PROJECT_VERSION}/tensorflow)
foreach(type CPU GPU)
  string(TOLOWER ${type} name)
  add_library(tensorflow_${name} MODULE plugin.c grappler.c shapes.c)
  target_compile_definitions(tensorflow_${name} PRIVATE DEVICE_TYPE="${type}")
  target_link_libraries(tensorflow_${name} PRIVATE graphopt-core ${CMAKE_DL_LIBS})
  set_target_properties(tensorflow_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name} C_VISIBILITY_PRESET hidden
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${folder}
                        INSTALL_RPATH $ORIGIN/../..)
  install(TARGETS tensorflow_${name} DESTINATION ${CMAKE_INSTALL_LIBDIR}/${folder} COMPONENT tensorflow)
  add_dependencies(graphopt-cli tensorflow_${name})
endforeach()
