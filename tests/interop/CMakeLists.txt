# Other libraries' arrays as arguments. `scripts/setup --tests` installs these, and a missing one is a skip.
set(headers ${PROJECT_SOURCE_DIR}/.deps/headers/include)
find_path(SUBLET_EIGEN_INCLUDE Eigen/Core PATH_SUFFIXES eigen3)
find_path(SUBLET_MDSPAN_INCLUDE experimental/mdspan HINTS ${headers})
# conda-forge's comes first, since Debian 12's has no versioned tensors.
find_path(SUBLET_DLPACK_INCLUDE dlpack/dlpack.h HINTS ${headers})

function(sublet_skip name)
  add_test(NAME ${name} COMMAND sh -c "exit 77")
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

foreach(library eigen mdspan dlpack)
  string(TOUPPER ${library} name)
  if(SUBLET_${name}_INCLUDE)
    target_sources(sublet-tests PRIVATE ${library}.cpp)
    set_source_files_properties(${library}.cpp TARGET_DIRECTORY sublet-tests PROPERTIES
        COMPILE_OPTIONS "-isystem;${SUBLET_${name}_INCLUDE}")
    sublet_add_test(${library} DEVICES ${test_devices} COMMAND sublet-tests --test-suite=${library})
  else()
    sublet_skip(${library})
  endif()
endforeach()

find_package(Python3 QUIET COMPONENTS Interpreter)
if(SUBLET_DLPACK_INCLUDE AND Python3_FOUND)
  add_library(sublet_tensors MODULE tensors.cpp)
  sublet_test_target(sublet_tensors)
  target_include_directories(sublet_tensors SYSTEM PRIVATE ${SUBLET_DLPACK_INCLUDE})
  add_test(NAME pytorch
      COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/pytorch.py $<TARGET_FILE:sublet_tensors>)
  set_tests_properties(pytorch PROPERTIES LABELS cuda SKIP_RETURN_CODE 77)
else()
  sublet_skip(pytorch)
endif()

if(CMAKE_CUDA_COMPILER)
  find_package(CUDAToolkit REQUIRED)
  # Before 3.25.2, CMake cannot ask nvcc for C++20. PTX lets one compile serve every newer GPU.
  add_custom_command(OUTPUT thrust.o DEPFILE thrust.d DEPENDS thrust.cu VERBATIM
      COMMAND ${CMAKE_CUDA_COMPILER} -std=c++20 -arch=compute_80 -I${PROJECT_SOURCE_DIR}/include -MD -MF thrust.d
          -c ${CMAKE_CURRENT_SOURCE_DIR}/thrust.cu -o thrust.o)
  add_executable(sublet-thrust-test ${CMAKE_CURRENT_BINARY_DIR}/thrust.o)
  set_target_properties(sublet-thrust-test PROPERTIES LINKER_LANGUAGE CXX)
  target_link_libraries(sublet-thrust-test PRIVATE Sublet::sublet CUDA::cudart_static)
  add_test(NAME thrust COMMAND sublet-thrust-test)
  set_tests_properties(thrust PROPERTIES LABELS cuda SKIP_RETURN_CODE 77)
else()
  sublet_skip(thrust)
endif()
