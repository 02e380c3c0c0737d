# The suites `arrays`, `applications`, `layouts` and `steps`, and the harness that they share.
cmake_path(GET CMAKE_CURRENT_SOURCE_DIR PARENT_PATH bench)

# These are compiled in, as string literals, so that the program runs from any folder.
foreach(name arrays/peers.py arrays/reference.csv)
  file(READ ${bench}/${name} text)
  file(GENERATE OUTPUT ${name}.inc CONTENT "R\"embedded(${text})embedded\"\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${bench}/${name})
endforeach()

add_library(sublet_bench_workloads STATIC
    bench.cpp
    command.cpp
    report.cpp
    ${bench}/applications/cases.cpp
    ${bench}/applications/cg.cpp
    ${bench}/applications/hydro.cpp
    ${bench}/applications/md.cpp
    ${bench}/applications/one_loop.cpp
    ${bench}/arrays/algorithms.cpp
    ${bench}/arrays/common.cpp
    ${bench}/arrays/openmp.cpp
    ${bench}/arrays/products.cpp
    ${bench}/arrays/spellings.cpp
    ${bench}/arrays/variations.cpp
    ${bench}/layouts/cases.cpp
    ${bench}/steps/cases.cpp)
target_include_directories(sublet_bench_workloads PRIVATE ${bench} ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(sublet_bench_workloads PRIVATE Sublet::sublet OpenMP::OpenMP_CXX CLI11::CLI11 fmt::fmt)
sublet_warnings(sublet_bench_workloads)
target_link_libraries(sublet-bench PRIVATE sublet_bench_workloads)

# Most of this code only records kernels, so it is compiled quickly. The baseline keeps its full strength.
target_compile_options(sublet_bench_workloads PRIVATE -O1)
set_property(SOURCE ${bench}/arrays/openmp.cpp PROPERTY COMPILE_OPTIONS -O3)
if(SUBLET_BENCH_NATIVE)
  set_property(SOURCE ${bench}/arrays/openmp.cpp APPEND PROPERTY COMPILE_OPTIONS -march=native)
endif()

if(CMAKE_CUDA_COMPILER)
  # CUB is slow to compile, so these are built for the last of the architectures only.
  list(GET CMAKE_CUDA_ARCHITECTURES -1 architecture)
  add_library(sublet_bench_peers OBJECT
      ${bench}/applications/md_twin.cu ${bench}/applications/twins.cu ${bench}/arrays/peers.cu
      ${bench}/steps/twins.cu)
  set_target_properties(sublet_bench_peers PROPERTIES CUDA_STANDARD 17 CUDA_ARCHITECTURES ${architecture})
  target_include_directories(sublet_bench_peers PRIVATE ${bench})
  target_compile_definitions(sublet_bench_peers
      PUBLIC SUBLET_BENCH_TWINS
      PRIVATE SUBLET_BENCH_CUDA_LIBRARIES="${CUDAToolkit_LIBRARY_DIR}")
  target_compile_options(sublet_bench_peers PRIVATE -O3)
  target_link_libraries(sublet_bench_workloads PRIVATE sublet_bench_peers CUDA::cudart_static ${CMAKE_DL_LIBS})
endif()
