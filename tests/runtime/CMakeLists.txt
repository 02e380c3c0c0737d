function(sublet_runtime_test_target target)
  sublet_test_target(${target})
  target_include_directories(${target} PRIVATE ..)
  target_link_libraries(${target} PRIVATE doctest::doctest)
endfunction()

add_library(sublet_runtime_test_support OBJECT
    model.cpp recorded_programs.cpp scatters.cpp ../support/child.cpp ../support/main.cpp ../support/test.cpp)
sublet_runtime_test_target(sublet_runtime_test_support)

# On the machine's own devices. It is apart from sublet-tests because it replaces operator new.
add_executable(sublet-runtime-tests
    embedding.cpp graphs.cpp headers.cpp memory.cpp optimized_graphs.cpp prepare.cpp process.cpp scattering.cpp
    steering.cpp)
sublet_runtime_test_target(sublet-runtime-tests)
target_link_libraries(sublet-runtime-tests PRIVATE
    sublet_runtime_test_support sublet_test_environment nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX
    ${CMAKE_DL_LIBS})
sublet_add_test(runtime DEVICES ${test_devices} COMMAND sublet-runtime-tests)
sublet_add_test(graphs DEVICES ${simulators}
    COMMAND sublet-runtime-tests --source-file=*graphs.cpp,*/steering.cpp)

find_package(CUDAToolkit QUIET)
find_path(SUBLET_HIP_INCLUDE_DIR hip/hip_runtime_api.h
    HINTS ENV ROCM_PATH /opt/rocm ${PROJECT_SOURCE_DIR}/.deps/hip-headers/usr PATH_SUFFIXES include)
set(vendor_includes ${CUDAToolkit_INCLUDE_DIRS} ${SUBLET_HIP_INCLUDE_DIR})
list(FILTER vendor_includes EXCLUDE REGEX "NOTFOUND$")
# Last, since a ROCm from conda-forge shares its folder with other versions of the libraries used here.
list(TRANSFORM vendor_includes PREPEND -idirafter)
set_source_files_properties(headers.cpp PROPERTIES
    INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR} COMPILE_OPTIONS "${vendor_includes}")

# On stand-ins for both vendors' drivers, so it needs no GPU.
add_library(sublet_stand_in SHARED
    stand_in/application.cpp stand_in/functions.cpp stand_in/machine.cpp stand_in/ptx.cpp)
target_compile_options(sublet_stand_in PRIVATE -O0)
set_source_files_properties(stand_in/ptx.cpp PROPERTIES COMPILE_OPTIONS -O1)
sublet_warnings(sublet_stand_in)

add_executable(sublet-driver-tests
    application.cpp driver_graphs.cpp drivers.cpp saved_code.cpp scattered_copies.cpp strided_copies.cpp
    watched.cpp)
sublet_runtime_test_target(sublet-driver-tests)
target_link_libraries(sublet-driver-tests PRIVATE
    sublet_runtime_test_support sublet_test_environment sublet_stand_in)
foreach(vendor cuda hip)
  add_test(NAME stand_in.${vendor} COMMAND sublet-driver-tests)
  set_tests_properties(stand_in.${vendor} PROPERTIES ENVIRONMENT SUBLET_DEVICE=${vendor}:0 LABELS stand_in)
endforeach()

# OpenMP's flag keeps sublet-runtime-tests from sharing the precompiled header of the others.
target_precompile_headers(sublet_runtime_test_support PRIVATE ../support/test.hpp)
target_precompile_headers(sublet-driver-tests REUSE_FROM sublet_runtime_test_support)
target_precompile_headers(sublet-runtime-tests PRIVATE ../support/test.hpp)
# One switches on doctest's implementation, and the other reads the vendors' headers, whose names clash with ours.
set_source_files_properties(../support/main.cpp headers.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
