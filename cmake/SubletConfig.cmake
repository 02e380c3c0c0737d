# Defines Sublet::runtime, and Sublet::sublet if the compiler is installed. `COMPONENTS compiler` insists on it.
include(${CMAKE_CURRENT_LIST_DIR}/SubletTargets.cmake)
set(Sublet_runtime_FOUND TRUE)
include(${CMAKE_CURRENT_LIST_DIR}/SubletCompilerTargets.cmake OPTIONAL RESULT_VARIABLE Sublet_compiler_FOUND)

include(${CMAKE_CURRENT_LIST_DIR}/sublet_add_library.cmake)
# Not by this file's own path, which may run through the link from /lib to /usr/lib.
get_target_property(_sublet_headers Sublet::runtime INTERFACE_INCLUDE_DIRECTORIES)
include(${_sublet_headers}/../share/sublet/fortran/sublet_add_fortran_module.cmake)
unset(_sublet_headers)

foreach(_sublet_component IN LISTS Sublet_FIND_COMPONENTS)
  if(Sublet_FIND_REQUIRED_${_sublet_component} AND NOT Sublet_${_sublet_component}_FOUND)
    set(Sublet_FOUND FALSE)
    set(Sublet_NOT_FOUND_MESSAGE
        "Sublet's component \"${_sublet_component}\" is not installed. Its components are runtime and compiler.")
  endif()
endforeach()
unset(_sublet_component)
