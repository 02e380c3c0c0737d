# sublet_add_library(NAME OUTPUT file SOURCES file... TARGETS name... [TUNING file] [LIBRARIES target...])
#
# Adds the target NAME, which writes a kernel library as part of the build. The sources define sublet_kernels(),
# and are compiled into the program NAME-writer. TUNING is a file from `sublet tuning export`.
function(sublet_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "OUTPUT;TUNING" "SOURCES;TARGETS;LIBRARIES")
  if(NOT given_OUTPUT OR NOT given_SOURCES OR NOT given_TARGETS OR given_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "Write sublet_add_library(${name} OUTPUT file SOURCES file... TARGETS name...).")
  endif()
  if(NOT TARGET Sublet::sublet)
    message(FATAL_ERROR "sublet_add_library needs Sublet's compiler, and only its runtime is installed.")
  endif()
  cmake_path(ABSOLUTE_PATH given_OUTPUT BASE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  if(given_TUNING)
    cmake_path(ABSOLUTE_PATH given_TUNING)
  endif()
  cmake_path(GET given_OUTPUT PARENT_PATH folder)

  add_executable(${name}-writer ${given_SOURCES} ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/library_main.cpp)
  target_link_libraries(${name}-writer PRIVATE Sublet::sublet ${given_LIBRARIES})
  set_target_properties(${name}-writer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

  # With a cache of its own, the result depends on TUNING, and not on what this machine happens to have tuned.
  set(cache ${CMAKE_CURRENT_BINARY_DIR}/${name}.cache)
  add_custom_command(OUTPUT ${given_OUTPUT}
      COMMAND ${CMAKE_COMMAND} -E rm -rf ${cache}
      COMMAND ${CMAKE_COMMAND} -E make_directory ${folder}
      COMMAND ${CMAKE_COMMAND} -E env SUBLET_CACHE_DIR=${cache}
              $<TARGET_FILE:${name}-writer> ${given_OUTPUT} "${given_TUNING}" ${given_TARGETS}
      DEPENDS ${name}-writer Sublet::sublet ${given_TUNING}
      COMMENT "Compiling the kernels of ${name}"
      VERBATIM)
  add_custom_target(${name} ALL DEPENDS ${given_OUTPUT})
endfunction()
