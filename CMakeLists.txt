cmake_minimum_required(VERSION 3.22)
project(Sublet VERSION 0.1.0 DESCRIPTION "A JIT engine for race-free GPU kernels" LANGUAGES CXX)

option(SUBLET_WERROR "Treat compiler warnings as errors" OFF)

include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)

foreach(folder support executable ir-builder jit runtime engine)
  add_subdirectory(${folder})
endforeach()
set(layers sublet_support sublet_executable sublet_ir_builder sublet_jit sublet_runtime sublet_engine)

add_library(sublet SHARED)
add_library(Sublet::sublet ALIAS sublet)
target_compile_features(sublet PUBLIC cxx_std_20)
target_include_directories(sublet PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:include>)
target_link_libraries(sublet PRIVATE ${layers})
set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
target_link_options(sublet PRIVATE
    LINKER:--version-script=${exports} LINKER:--no-undefined LINKER:--gc-sections
    # Worker threads and exit handlers outlive a dlclose.
    LINKER:-z,nodelete)
set_target_properties(sublet PROPERTIES
    LINK_DEPENDS ${exports}
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR})

# The same code with its internals in reach, for the tests of one layer.
add_library(sublet_internal INTERFACE)
add_library(Sublet::internal ALIAS sublet_internal)
target_link_libraries(sublet_internal INTERFACE ${layers})
target_include_directories(sublet_internal INTERFACE ${PROJECT_SOURCE_DIR})
foreach(layer IN LISTS layers)
  target_sources(sublet_internal INTERFACE $<TARGET_OBJECTS:${layer}>)
endforeach()

include(cmake/install.cmake)

if(PROJECT_IS_TOP_LEVEL)
  add_library(fmt::fmt ALIAS sublet_fmt)
  find_package(CLI11 REQUIRED)
  find_package(doctest REQUIRED)
  enable_testing()
  foreach(folder samples bench tools tests tests/jit tests/tools tests/package)
    file(GLOB listed CONFIGURE_DEPENDS ${folder}/CMakeLists.txt)
    if(listed)
      string(REPLACE "/" "-" output ${folder})
      add_subdirectory(${folder} ${output})
    endif()
  endforeach()
  include(cmake/package.cmake)
endif()

include(cmake/unity.cmake)
