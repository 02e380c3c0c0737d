# How everything here is compiled and linked. A project that embeds Sublet keeps its own choices.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
  endif()
  string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

  # The build folder is laid out as an installation is, so it can be copied to another machine.
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
  set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib")
  # A change inside the library does not relink its users.
  set(CMAKE_LINK_DEPENDS_NO_SHARED ON)

  find_program(SUBLET_CCACHE ccache)
  if(SUBLET_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
    set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros ${SUBLET_CCACHE})
  endif()

  include(CheckLinkerFlag)
  check_linker_flag(CXX -fuse-ld=lld SUBLET_HAS_LLD)
  if(SUBLET_HAS_LLD)
    add_link_options($<$<LINK_LANGUAGE:CXX>:-fuse-ld=lld>)
  endif()
elseif(NOT DEFINED CMAKE_UNITY_BUILD)
  # A fetched copy is built once, and not edited.
  set(CMAKE_UNITY_BUILD ON)
endif()
add_link_options($<$<LINK_LANGUAGE:CXX>:LINKER:--as-needed>)

function(sublet_warnings target)
  set(flags -Wall -Wextra -Wconversion -Wno-sign-conversion)
  if(CMAKE_UNITY_BUILD AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # GCC takes the files of a batch for headers, in which it distrusts unnamed namespaces.
    list(APPEND flags -Wno-subobject-linkage)
  endif()
  if(SUBLET_WERROR)
    list(APPEND flags -Werror)
  endif()
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${flags}>")
  list(FILTER flags EXCLUDE REGEX "^-Wno-")
  target_compile_options(${target} PRIVATE
      "$<$<COMPILE_LANGUAGE:C>:${flags};-Wpedantic>" "$<$<COMPILE_LANG_AND_ID:Fortran,GNU>:${flags};-std=f2018>")
endfunction()

# The target sublet_<layer>: every source file under the calling folder. The further arguments are the layers
# that it rests on. Each layer's headers are reached through a link of their own, so no others can be included.
function(sublet_layer layer)
  set(target sublet_${layer})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.hpp *.def)
  add_library(${target} OBJECT ${sources} CMakeLists.txt)
  # CMake would take a .def file for a list of exports.
  list(FILTER sources INCLUDE REGEX "def$")
  set_source_files_properties(${sources} PROPERTIES HEADER_FILE_ONLY ON)
  set_target_properties(${target} PROPERTIES
      POSITION_INDEPENDENT_CODE ON
      CXX_VISIBILITY_PRESET hidden
      VISIBILITY_INLINES_HIDDEN ON)
  # Both libraries hold these layers, and export them whole. So in a process that loads both, the first serves
  # for the two, and there is one set of devices.
  if(layer MATCHES "^(support|executable|runtime)$")
    set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET default)
    target_compile_options(${target} PRIVATE -fno-semantic-interposition)
  endif()
  # With relative paths, ccache serves these objects to other checkouts, such as the one that tests FetchContent.
  if(PROJECT_IS_TOP_LEVEL AND SUBLET_CCACHE IN_LIST CMAKE_CXX_COMPILER_LAUNCHER)
    set_property(TARGET ${target} PROPERTY CXX_COMPILER_LAUNCHER
        env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CMAKE_CXX_COMPILER_LAUNCHER})
  endif()
  set(root ${PROJECT_BINARY_DIR}/layers/${layer})
  file(MAKE_DIRECTORY ${root})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${root}/${layer} SYMBOLIC)
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/include ${root})
  list(TRANSFORM ARGN PREPEND sublet_ OUTPUT_VARIABLE below)
  target_link_libraries(${target} PUBLIC sublet_fmt ${below})
  target_precompile_headers(${target} PRIVATE
      <algorithm> <array> <chrono> <filesystem> <functional> <map> <memory> <mutex> <optional> <ranges> <set> <span>
      <string> <unordered_map> <vector> <fmt/format.h>)
  sublet_warnings(${target})
endfunction()
