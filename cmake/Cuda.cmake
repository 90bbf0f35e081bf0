# The modules that call NVIDIA's libraries. The rest of the cuda back end is plain C, and is always built.
option(GRAPHOPT_CUDA "Build the cuda modules if the CUDA toolkit and cuDNN are found" ON)
set(GRAPHOPT_CUDA_ARCHITECTURES "80;90" CACHE STRING "GPUs to compile for; later ones compile the last when they load it")

# The sanitizers cannot see into those libraries, and the CUDA runtime does not start under AddressSanitizer.
if(NOT GRAPHOPT_CUDA OR GRAPHOPT_SANITIZE)
  return()
endif()

find_package(CUDAToolkit 13 QUIET)
find_path(CUDNN_INCLUDE_DIR cudnn_graph.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
find_library(CUDNN_LIBRARY NAMES cudnn libcudnn.so.9 HINTS ${CUDAToolkit_LIBRARY_DIR})
if(CUDNN_INCLUDE_DIR)
  # Since 9.8. The module would not compile without it, and that would stop the whole build.
  file(STRINGS ${CUDNN_INCLUDE_DIR}/cudnn_graph.h cudnn_is_recent REGEX CUDNN_ATTR_ENGINEHEUR_DEVICEPROP)
endif()
if(NOT CUDAToolkit_FOUND OR NOT CUDAToolkit_NVCC_EXECUTABLE OR NOT TARGET CUDA::cublas OR NOT cudnn_is_recent
   OR NOT CUDNN_LIBRARY)
  message(STATUS "Without the CUDA toolkit 13 and cuDNN 9.8, there is no --backend cuda.")
  return()
endif()
add_library(cuDNN::cudnn UNKNOWN IMPORTED)
set_target_properties(cuDNN::cudnn PROPERTIES IMPORTED_LOCATION ${CUDNN_LIBRARY} INTERFACE_LINK_LIBRARIES CUDA::cudart
                                              INTERFACE_INCLUDE_DIRECTORIES ${CUDNN_INCLUDE_DIR})

# One file needs nvcc. Enabling CMake's CUDA language for it would take longer than compiling it.
set(nvcc_flags -O2 -Xcompiler=-fPIC,-fno-exceptions,-fno-threadsafe-statics
               -Xptxas=--warn-on-spills,--warn-on-local-memory-usage)
foreach(architecture ${GRAPHOPT_CUDA_ARCHITECTURES})
  list(APPEND nvcc_flags -gencode=arch=compute_${architecture},code=sm_${architecture})
endforeach()
list(GET GRAPHOPT_CUDA_ARCHITECTURES -1 latest)
list(APPEND nvcc_flags -gencode=arch=compute_${latest},code=compute_${latest})
if(GRAPHOPT_WERROR)
  list(APPEND nvcc_flags --Werror=all-warnings -Xptxas=--warning-as-error)
endif()
file(GLOB kernel_headers CONFIGURE_DEPENDS executor/cuda/kernels/*)
add_custom_command(OUTPUT cuda_launch.o
                   COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} ${nvcc_flags} -I${PROJECT_SOURCE_DIR} -o cuda_launch.o
                           -c ${PROJECT_SOURCE_DIR}/executor/cuda/module/launch.cu
                   DEPENDS executor/cuda/module/launch.cu executor/cuda/module/launch.h ${kernel_headers})

# Once installed too, it finds NVIDIA's libraries where they were when it was built.
function(add_nvidia_module name)
  add_module(${name} ${ARGN})
  target_link_options(module_${name} PRIVATE LINKER:--no-undefined)
  set_target_properties(module_${name} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
endfunction()

add_library(cuda_dnn OBJECT executor/cuda/module/dnn.c)
target_include_directories(cuda_dnn PUBLIC $<TARGET_PROPERTY:floor_executor,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(cuda_dnn PUBLIC cuDNN::cudnn)
add_library(cuda_calls OBJECT executor/cuda/module/calls.c)
target_link_libraries(cuda_calls PRIVATE cuda_dnn)
add_nvidia_module(cuda SOURCES graph/error.c ${PROJECT_BINARY_DIR}/cuda_launch.o USES cuda_calls cuda_dnn CUDA::cublas)

if(NOT TARGET CUDA::cupti)
  message(STATUS "Without CUPTI, --backend cuda cannot be profiled.")
  return()
endif()
add_library(cupti_recorder OBJECT profiler/cupti/cupti.c profiler/cupti/records.c)
target_include_directories(cupti_recorder PUBLIC $<TARGET_PROPERTY:floor_profiler,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(cupti_recorder PUBLIC CUDA::cupti stdc++)
add_nvidia_module(cupti SOURCES graph/error.c USES cupti_recorder)
