cmake_minimum_required(VERSION 3.22)
project(Sublet VERSION 0.2.0 DESCRIPTION "A JIT engine for race-free GPU kernels" LANGUAGES CXX)

option(SUBLET_WERROR "Treat compiler warnings as errors" OFF)
option(SUBLET_TESTS "Build the tests, the samples and the benchmarks" ON)

include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)

foreach(folder support executable ir-builder jit runtime engine)
  add_subdirectory(${folder})
endforeach()
set(runtime_layers sublet_support sublet_executable sublet_runtime)
set(layers ${runtime_layers} sublet_ir_builder sublet_jit sublet_engine)

function(sublet_shared_library target name)
  add_library(${target} SHARED)
  add_library(Sublet::${name} ALIAS ${target})
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PUBLIC
      $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
      $<INSTALL_INTERFACE:include>)
  target_link_libraries(${target} PRIVATE ${ARGN})
  set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
  target_link_options(${target} PRIVATE
      LINKER:--version-script=${exports} LINKER:--no-undefined LINKER:--gc-sections
      # Worker threads and exit handlers outlive a dlclose.
      LINKER:-z,nodelete)
  set_target_properties(${target} PROPERTIES
      EXPORT_NAME ${name}
      LINK_DEPENDS ${exports}
      VERSION ${PROJECT_VERSION}
      SOVERSION ${PROJECT_VERSION_MAJOR})
endfunction()

sublet_shared_library(sublet sublet ${layers})
# See jit/llvm/statics.hpp.
target_link_options(sublet PRIVATE LINKER:--wrap=__cxa_atexit)
sublet_shared_library(sublet-runtime runtime ${runtime_layers})
# Whoever has built the one can install both.
add_dependencies(sublet sublet-runtime)

# The same code with its internals in reach, for the tests of one layer.
add_library(sublet_internal INTERFACE)
add_library(Sublet::internal ALIAS sublet_internal)
target_link_libraries(sublet_internal INTERFACE ${layers})
target_include_directories(sublet_internal INTERFACE ${PROJECT_SOURCE_DIR})
foreach(layer IN LISTS layers)
  target_sources(sublet_internal INTERFACE $<TARGET_OBJECTS:${layer}>)
endforeach()

include(cmake/sublet_add_library.cmake)
include(fortran/sublet_add_fortran_module.cmake)
include(cmake/install.cmake)

if(PROJECT_IS_TOP_LEVEL)
  add_library(fmt::fmt ALIAS sublet_fmt)
  find_package(CLI11 REQUIRED)
  add_subdirectory(tools)
  if(SUBLET_TESTS)
    find_package(doctest REQUIRED)
    enable_testing()
    foreach(folder samples bench tests tests/jit tests/tools tests/package)
      string(REPLACE "/" "-" output ${folder})
      add_subdirectory(${folder} ${output})
    endforeach()
  endif()
  include(cmake/package.cmake)
endif()

include(cmake/unity.cmake)
