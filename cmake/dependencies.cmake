# What the library is built from. At run time it needs only the C and C++ runtimes, OpenMP's and zlib.

find_package(Threads REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(nlohmann_json REQUIRED)
find_path(SUBLET_XXHASH_INCLUDE xxhash.h REQUIRED)
find_path(SUBLET_CEREAL_INCLUDE cereal/cereal.hpp REQUIRED)

# fmt. Distributions ship it only as a shared library, and as headers it adds seconds to each source file.
find_path(SUBLET_FMT_INCLUDE fmt/format.h REQUIRED)
file(STRINGS ${SUBLET_FMT_INCLUDE}/fmt/core.h fmt_is_9 REGEX "^#define FMT_VERSION 9")
if(fmt_is_9)
  add_library(sublet_fmt STATIC ${CMAKE_CURRENT_LIST_DIR}/fmt.cpp)
  set_target_properties(sublet_fmt PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
  target_include_directories(sublet_fmt SYSTEM PUBLIC ${SUBLET_FMT_INCLUDE})
else()
  add_library(sublet_fmt INTERFACE)
  target_include_directories(sublet_fmt SYSTEM INTERFACE ${SUBLET_FMT_INCLUDE})
  target_compile_definitions(sublet_fmt INTERFACE FMT_HEADER_ONLY)
endif()

# LLVM and lld, as archives. Their CMake packages would bring in the shared libLLVM, z3 and libxml2.
find_program(SUBLET_LLVM_CONFIG NAMES llvm-config-22 llvm-config NAMES_PER_DIR PATHS /usr/lib/llvm-22/bin)
function(sublet_ask_llvm result)
  execute_process(COMMAND ${SUBLET_LLVM_CONFIG} ${ARGN}
      OUTPUT_VARIABLE answer OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  set(${result} "${answer}" PARENT_SCOPE)
endfunction()
sublet_ask_llvm(SUBLET_LLVM_VERSION --version)
if(NOT SUBLET_LLVM_VERSION MATCHES "^22\\.")
  unset(SUBLET_LLVM_CONFIG CACHE)
  message(FATAL_ERROR "Sublet needs LLVM 22. Run scripts/setup, or set SUBLET_LLVM_CONFIG to its llvm-config.")
endif()
sublet_ask_llvm(llvm_headers --includedir)
sublet_ask_llvm(llvm_folder --libdir)
sublet_ask_llvm(llvm_archives --link-static --libfiles all-targets dtlto lto option orcjit passes)
separate_arguments(llvm_archives)

find_library(SUBLET_LLD_ELF liblldELF.a HINTS ${llvm_folder} REQUIRED)
find_library(SUBLET_LLD_COMMON liblldCommon.a HINTS ${llvm_folder} REQUIRED)
find_library(SUBLET_ZLIB z HINTS ${llvm_folder} REQUIRED)
find_library(SUBLET_ZSTD NAMES libzstd.a zstd HINTS ${llvm_folder} REQUIRED)

add_library(sublet_llvm INTERFACE)
target_include_directories(sublet_llvm SYSTEM INTERFACE ${llvm_headers})
target_link_libraries(sublet_llvm INTERFACE
    -Wl,--start-group ${SUBLET_LLD_ELF} ${SUBLET_LLD_COMMON} ${llvm_archives} -Wl,--end-group
    ${SUBLET_ZLIB} ${SUBLET_ZSTD} Threads::Threads ${CMAKE_DL_LIBS})
