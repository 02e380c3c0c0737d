# sublet_add_fortran_module(NAME)
#
# Adds the static library NAME, whose users may `use sublet`, and link Sublet::runtime. An application compiles the
# module itself, since each Fortran compiler has a format of its own.
function(sublet_add_fortran_module name)
  if(NOT CMAKE_C_COMPILER_LOADED OR NOT CMAKE_Fortran_COMPILER_LOADED)
    message(FATAL_ERROR "sublet_add_fortran_module needs two languages. Write project(... LANGUAGES C Fortran).")
  endif()
  set(modules ${CMAKE_CURRENT_BINARY_DIR}/${name}.modules)
  add_library(${name} STATIC ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/sublet.f90
      ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/descriptors.c)
  set_target_properties(${name} PROPERTIES Fortran_MODULE_DIRECTORY ${modules} POSITION_INDEPENDENT_CODE ON)
  file(MAKE_DIRECTORY ${modules})
  target_include_directories(${name} INTERFACE ${modules})
  target_link_libraries(${name} PUBLIC Sublet::runtime)

  # The header must be the Fortran compiler's own, whichever compiles the C. The rest of its folder must not be.
  find_file(SUBLET_FORTRAN_BINDING ISO_Fortran_binding.h REQUIRED NO_CMAKE_FIND_ROOT_PATH
      HINTS ${CMAKE_Fortran_IMPLICIT_INCLUDE_DIRECTORIES})
  configure_file(${SUBLET_FORTRAN_BINDING} ${modules}/ISO_Fortran_binding.h COPYONLY)
  target_include_directories(${name} SYSTEM PRIVATE $<$<COMPILE_LANGUAGE:C>:${modules}>)
endfunction()
