set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_library(cuda_cases OBJECT cases.c networks.c)
target_link_libraries(cuda_cases PUBLIC graphopt-testing)
add_library(cuda_double OBJECT double.c arithmetic.c)
target_link_libraries(cuda_double PUBLIC graphopt-testing)

function(add_cuda_test name)
  add_executable(cuda_${name} test_${name}.c)
  target_link_libraries(cuda_${name} PRIVATE ${ARGN})
  add_test(NAME cuda_${name} COMMAND cuda_${name})
  set_tests_properties(cuda_${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

add_cuda_test(executor cuda_cases cuda_double)
if(TARGET module_cuda)
  add_cuda_test(planning cuda_cases cuda_double cuda_dnn)
  target_sources(cuda_planning PRIVATE spy.c)
  foreach(call CreateDescriptor DestroyDescriptor SetAttribute GetAttribute Finalize Execute)
    target_link_options(cuda_planning PRIVATE LINKER:--wrap=cudnnBackend${call})
  endforeach()
  add_cuda_test(module cuda_double cuda_calls cuda_dnn)
endif()

if(TARGET module_cupti)
  add_cuda_test(cupti cuda_cases cuda_double cupti_recorder)
  add_dependencies(cuda_cupti module_cuda module_cupti)

  # For `make gpu-check` and `make gpu-bundle`.
  add_executable(gpu_check gpu_check.c)
  target_link_libraries(gpu_check PRIVATE cuda_cases)
  add_dependencies(gpu_check module_cuda module_cupti)
  configure_file(gpu-check.sh ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} COPYONLY)
  configure_file(peer.py ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} COPYONLY)
endif()

# Without the toolkit, CTest lists what was not checked. The sanitizers' build leaves the modules out on purpose.
foreach(name cuda_planning cuda_module cuda_cupti)
  if(NOT TEST ${name} AND NOT GRAPHOPT_SANITIZE)
    add_test(NAME ${name} COMMAND sh -c "echo 'This needs the CUDA toolkit with CUPTI, and cuDNN.'; exit 77")
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
  endif()
endforeach()
