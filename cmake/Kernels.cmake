# The cpu back end's kernels, once for each instruction set. executor/cpu/isa.c chooses among them at run time.
function(add_kernels isa lanes)
  add_floor(${isa} FOLDER executor GLOB executor/cpu/kernels/*.c USES floor_executor OpenMP::OpenMP_C)
  target_compile_definitions(floor_${isa} PRIVATE ISA="${isa}" LANES=${lanes})
  # A loop that chooses between two floats vectorizes only if it may not trap.
  target_compile_options(floor_${isa} PRIVATE -fno-trapping-math -ffp-contract=fast ${ARGN})
  set(kernel_floors ${kernel_floors} floor_${isa} PARENT_SCOPE)
endfunction()

add_kernels(portable 4)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|amd64|AMD64")
  add_kernels(avx2 8 -mavx2 -mfma -mtune=haswell)
  add_kernels(avx512 16 -mavx512f -mavx512vl -mavx512dq -mavx512bw -mfma -mprefer-vector-width=512)
  if(GRAPHOPT_TESTS)
    add_kernels(avx2x16 16 -mavx2 -mfma -Wno-psabi -Og -DUNROLLED=) # only its logic matters, so build it fast
    target_compile_definitions(floor_cpu PRIVATE HAS_AVX2X16)
  endif()
endif()
