# Fails if LIBRARY exports anything outside namespace sublet, or needs a library that a plain machine lacks.
# A process may load RUNTIME too, so each variable that both hold must be one.
execute_process(COMMAND nm --dynamic --defined-only --format=just-symbols ${LIBRARY}
    OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
if(NOT symbols MATCHES "_ZTIN6sublet12CompileErrorE")
  message(FATAL_ERROR "The errors' type information is not exported")
endif()
string(REGEX REPLACE "\n(_Z[A-Z]+6sublet|sublet_)[^\n]*" "" others "\n${symbols}")
if(others MATCHES "[^\n]")
  message(FATAL_ERROR "Exported from outside namespace sublet:${others}")
endif()

execute_process(COMMAND nm --dynamic --defined-only ${RUNTIME} OUTPUT_VARIABLE own COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL " [uBD] [^\n]+" variables "${own}")
list(TRANSFORM variables REPLACE "^ . " "")
foreach(variable IN LISTS variables)
  string(FIND "${symbols}" "${variable}\n" position)
  if(position EQUAL -1)
    message(FATAL_ERROR "Each library has its own ${variable}. Declare it SUBLET_API.")
  endif()
endforeach()

execute_process(COMMAND readelf --dynamic ${LIBRARY} OUTPUT_VARIABLE dynamic COMMAND_ERROR_IS_FATAL ANY)
if(dynamic MATCHES "\\[lib(LLVM|fmt|cuda|nvrtc|amdhip|z3|xml2)[^]]*")
  message(FATAL_ERROR "The library needs ${CMAKE_MATCH_0}]")
endif()
