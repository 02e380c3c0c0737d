# Each case of `check` is a test. They share one cache, so that the headers are precompiled once.
function(sublet_tool_test case)
  add_test(NAME tools.${case} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check ${case} $<TARGET_FILE:sublet-command>)
  set_tests_properties(tools.${case} PROPERTIES LABELS tools TIMEOUT 600 ${ARGN} ENVIRONMENT
      "CXX=${CMAKE_CXX_COMPILER};SUBLET_DEVICE=cpu;SUBLET_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache")
endfunction()

sublet_tool_test(first_run FIXTURES_SETUP lab_headers)
foreach(case usage devices failures awkward_files emit pictures records registers saves hang)
  sublet_tool_test(${case} FIXTURES_REQUIRED lab_headers)
endforeach()
set_property(TEST tools.registers APPEND PROPERTY ENVIRONMENT STAND_IN=$<TARGET_FILE:sublet_stand_in>)

add_test(NAME cuda.lab COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check on_gpu $<TARGET_FILE:sublet-command>)
set_tests_properties(cuda.lab PROPERTIES LABELS cuda SKIP_RETURN_CODE 77 ENVIRONMENT
    "CXX=${CMAKE_CXX_COMPILER};SUBLET_DEVICE=cuda:0;SUBLET_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cuda-cache")
