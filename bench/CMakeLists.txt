option(SUBLET_BENCH_NATIVE "Compile the CPU baselines for this machine's processor" ON)

# The reference figures are compiled in, as a string literal, so that the program runs from any folder.
file(READ rajaperf/reference.csv reference_csv)
file(GENERATE OUTPUT reference_csv.inc CONTENT "R\"csv(${reference_csv})csv\"\n")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS rajaperf/reference.csv)

set(kernel_sources
    rajaperf/kernels/applications.cpp
    rajaperf/kernels/basic.cpp
    rajaperf/kernels/collectives.cpp
    rajaperf/kernels/lcals.cpp
    rajaperf/kernels/polybench.cpp)

add_library(sublet_bench_suite STATIC
    ${kernel_sources}
    rajaperf/benchmark.cpp
    rajaperf/checksum.cpp
    rajaperf/command.cpp
    rajaperf/data.cpp
    rajaperf/measure.cpp
    rajaperf/mesh.cpp
    rajaperf/reference.cpp
    rajaperf/report.cpp)
target_include_directories(sublet_bench_suite
    PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}
    PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(sublet_bench_suite
    PUBLIC Sublet::sublet OpenMP::OpenMP_CXX
    PRIVATE CLI11::CLI11 fmt::fmt)
sublet_warnings(sublet_bench_suite)

# The plain loops are the baseline on the CPU, so they keep their full strength in every build type.
set_property(SOURCE ${kernel_sources} PROPERTY COMPILE_OPTIONS -O3)
if(SUBLET_BENCH_NATIVE)
  set_property(SOURCE ${kernel_sources} APPEND PROPERTY COMPILE_OPTIONS -march=native)
endif()
set_property(SOURCE rajaperf/checksum.cpp PROPERTY COMPILE_OPTIONS -O2 -ffp-contract=off)

include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
    set(CMAKE_CUDA_ARCHITECTURES 80 90)
  endif()
  enable_language(CUDA)
  find_package(CUDAToolkit REQUIRED)

  # Objects and an explicit runtime, so that a folder in which CUDA is not enabled can link the suite.
  add_library(sublet_bench_twins OBJECT rajaperf/twins.cu)
  set_target_properties(sublet_bench_twins PROPERTIES CUDA_STANDARD 17)
  target_include_directories(sublet_bench_twins PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_definitions(sublet_bench_twins PUBLIC SUBLET_BENCH_TWINS)
  target_compile_options(sublet_bench_twins PRIVATE -O3 --extended-lambda --expt-relaxed-constexpr)
  target_link_libraries(sublet_bench_suite PRIVATE sublet_bench_twins CUDA::cudart_static)
else()
  message(STATUS "No CUDA compiler: sublet-bench will have no baseline on GPUs")
endif()

add_executable(sublet-bench main.cpp)
target_link_libraries(sublet-bench PRIVATE sublet_bench_suite CLI11::CLI11)
sublet_warnings(sublet-bench)

add_subdirectory(building)
add_subdirectory(harness)
add_subdirectory(runtime)
