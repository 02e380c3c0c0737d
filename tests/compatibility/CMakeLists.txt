# The promises of docs/compatibility.md. release/ holds what users of 0.1.0 have.
set(release ${CMAKE_CURRENT_SOURCE_DIR}/release)
add_custom_target(sublet-compatibility)

function(sublet_compatibility_program target)
  add_executable(${target} ${ARGN})
  target_link_libraries(${target} PRIVATE Sublet::sublet)
  target_compile_options(${target} PRIVATE -O0)
  sublet_warnings(${target})
  add_dependencies(sublet-compatibility ${target})
endfunction()

function(sublet_compatibility_test name)
  add_test(NAME compatibility.${name} COMMAND ${ARGN})
  set_tests_properties(compatibility.${name} PROPERTIES
      LABELS compatibility SKIP_RETURN_CODE 77 ENVIRONMENT SUBLET_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)
endfunction()

# The release's programs, with today's headers. Each checks its own result.
function(sublet_released_program name)
  sublet_compatibility_program(released-${name} ${release}/programs/${name}.cpp)
  if(name STREQUAL readme)
    target_precompile_headers(released-readme PRIVATE <sublet/sublet.hpp>)
  else()
    target_precompile_headers(released-${name} REUSE_FROM released-readme)
  endif()
endfunction()

foreach(name readme tutorial_1 tutorial_2 tutorial_3 tutorial_4 saxpy conjugate_gradients nbody tiled_matmul)
  sublet_released_program(${name})
  sublet_compatibility_test(${name} released-${name})
endforeach()
sublet_released_program(formula)
sublet_compatibility_test(formula released-formula "cos(x) / (2 + sin(y)) - a^3")

# The lab's precompiled headers are shared with its own tests. It runs a copy, since it writes a page beside it.
configure_file(${release}/programs/lab.cpp lab.cpp COPYONLY)
sublet_compatibility_test(lab sublet-command lab --once ${CMAKE_CURRENT_BINARY_DIR}/lab.cpp)
set_tests_properties(compatibility.lab PROPERTIES FIXTURES_REQUIRED lab_headers ENVIRONMENT
    "CXX=${CMAKE_CXX_COMPILER};SUBLET_DEVICE=cpu;SUBLET_CACHE_DIR=${PROJECT_BINARY_DIR}/tests-tools/cache")

# These two bring flags of their own, so they cannot share the precompiled header.
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(MPI_CXX_FOUND)
  sublet_compatibility_program(released-heat ${release}/programs/heat.cpp)
  target_link_libraries(released-heat PRIVATE MPI::MPI_CXX)
  # As one rank, with no launcher. What Open MPI leaks is not this test's concern.
  sublet_compatibility_test(heat released-heat)
  set_property(TEST compatibility.heat APPEND PROPERTY ENVIRONMENT OMPI_MCA_btl=^tcp ASAN_OPTIONS=detect_leaks=0)
endif()
find_package(CUDAToolkit QUIET)
if(TARGET CUDA::cublas AND TARGET CUDA::cudart_static)
  sublet_compatibility_program(released-cublas ${release}/programs/cublas.cpp)
  target_link_libraries(released-cublas PRIVATE CUDA::cublas CUDA::cudart_static)
  sublet_compatibility_test(cublas released-cublas)
endif()

# The release's winners. One program has today's headers, and no RTTI; the other is built as the release built it.
sublet_compatibility_program(winners winners.cpp numbers.cpp)
target_compile_options(winners PRIVATE -fno-rtti)
sublet_compatibility_test(winners winners use ${release}/winners.json)

sublet_compatibility_program(released-winners winners.cpp numbers.cpp)
target_include_directories(released-winners BEFORE PRIVATE ${release}/include)
target_compile_definitions(released-winners PRIVATE RELEASED_HEADERS)
sublet_compatibility_test(released_binary released-winners use ${release}/winners.json)

add_library(sublet_without_rtti OBJECT rtti_part.cpp)
target_link_libraries(sublet_without_rtti PRIVATE Sublet::sublet)
target_compile_options(sublet_without_rtti PRIVATE -O0 -fno-rtti)
sublet_warnings(sublet_without_rtti)
# First, so that where both parts define an inline function, the linker keeps the one with no RTTI.
sublet_compatibility_program(mixed-rtti $<TARGET_OBJECTS:sublet_without_rtti> rtti_part.cpp rtti.cpp)
target_link_libraries(mixed-rtti PRIVATE doctest::doctest)
sublet_compatibility_test(mixed_rtti mixed-rtti)

set(tools CXX=${CMAKE_CXX_COMPILER} "CXXFLAGS=${CMAKE_CXX_FLAGS}")
if(TARGET CUDA::cudart_static)
  list(GET CUDAToolkit_INCLUDE_DIRS 0 cuda_include)
  list(APPEND tools
      CUDA_INCLUDE=${cuda_include} NVCC=${CUDAToolkit_NVCC_EXECUTABLE} CUDART=$<TARGET_FILE:CUDA::cudart_static>)
endif()
foreach(case symbols older_library other_numbers beside_cuda nvcc)
  sublet_compatibility_test(${case} ${CMAKE_CURRENT_SOURCE_DIR}/check ${case} $<TARGET_FILE:sublet>)
  set_property(TEST compatibility.${case} APPEND PROPERTY ENVIRONMENT ${tools})
endforeach()
