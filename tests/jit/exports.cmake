# Fails if LIBRARY exports anything outside namespace sublet, or needs a library that a plain machine lacks.
execute_process(COMMAND nm --dynamic --defined-only --demangle --format=just-symbols ${LIBRARY}
    OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
if(NOT symbols MATCHES "typeinfo for sublet::CompileError")
  message(FATAL_ERROR "The errors' type information is not exported")
endif()
string(REGEX REPLACE "\n((typeinfo|typeinfo name|vtable|guard variable) for )?sublet::[^\n]*" "" others "\n${symbols}")
if(others MATCHES "[^\n]")
  message(FATAL_ERROR "Exported from outside namespace sublet:${others}")
endif()

execute_process(COMMAND readelf --dynamic ${LIBRARY} OUTPUT_VARIABLE dynamic COMMAND_ERROR_IS_FATAL ANY)
if(dynamic MATCHES "\\[lib(LLVM|fmt|cuda|nvrtc|amdhip|z3|xml2)[^]]*")
  message(FATAL_ERROR "The library needs ${CMAKE_MATCH_0}]")
endif()
