# The tests share one cache, so that the headers are precompiled once.
function(sublet_tool_test name)
  add_test(NAME tools.${name} COMMAND ${ARGN} $<TARGET_FILE:sublet-command>)
  set_tests_properties(tools.${name} PROPERTIES LABELS tools TIMEOUT 600 SKIP_RETURN_CODE 77 ENVIRONMENT
      "CXX=${CMAKE_CXX_COMPILER};SUBLET_DEVICE=cpu;SUBLET_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache")
  if(name STREQUAL first_run)
    set_tests_properties(tools.${name} PROPERTIES FIXTURES_SETUP lab_headers)
  else()
    set_tests_properties(tools.${name} PROPERTIES FIXTURES_REQUIRED lab_headers)
  endif()
endfunction()

foreach(case first_run usage devices failures awkward_files emit pictures records registers saves hang
    comparing expecting reasons variants fills crashes cures)
  sublet_tool_test(${case} ${CMAKE_CURRENT_SOURCE_DIR}/check ${case})
endforeach()
set_property(TEST tools.registers APPEND PROPERTY ENVIRONMENT STAND_IN=$<TARGET_FILE:sublet_stand_in>)

# scripts/setup gives NumPy to the toolchain's Python or the system's, and not to one that comes first in PATH.
find_program(SUBLET_TEST_PYTHON python3 HINTS /usr/bin)
if(SUBLET_TEST_PYTHON)
  foreach(script files page)
    sublet_tool_test(${script} ${SUBLET_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/${script}.py)
  endforeach()
endif()

add_executable(sublet-verdict-tests verdicts.cpp ${PROJECT_SOURCE_DIR}/tools/lab/timing.cpp)
sublet_test_target(sublet-verdict-tests)
target_include_directories(sublet-verdict-tests PRIVATE ${PROJECT_SOURCE_DIR}/tools)
target_link_libraries(sublet-verdict-tests PRIVATE doctest::doctest)
add_test(NAME tools.verdicts COMMAND sublet-verdict-tests)
set_tests_properties(tools.verdicts PROPERTIES LABELS tools)

add_test(NAME cuda.lab COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check on_gpu $<TARGET_FILE:sublet-command>)
set_tests_properties(cuda.lab PROPERTIES LABELS cuda SKIP_RETURN_CODE 77 ENVIRONMENT
    "CXX=${CMAKE_CXX_COMPILER};SUBLET_DEVICE=cuda:0;SUBLET_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cuda-cache")
