set(packages ${CMAKE_CURRENT_BINARY_DIR}/packages)

# An earlier version's packages would be found beside the new ones.
add_test(NAME package.clean COMMAND ${CMAKE_COMMAND} -E rm -rf ${packages})
add_test(NAME package.build
    COMMAND ${CMAKE_CPACK_COMMAND} --config ${PROJECT_BINARY_DIR}/CPackConfig.cmake -B ${packages})
set_tests_properties(package.clean package.build PROPERTIES FIXTURES_SETUP packages LABELS package)
set_tests_properties(package.build PROPERTIES DEPENDS package.clean)

foreach(way find_package pkg_config fetch_content tarball deb fortran conda_recipe)
  add_test(NAME package.${way} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check ${way} ${PROJECT_BINARY_DIR} ${packages})
  set_tests_properties(package.${way} PROPERTIES
      ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER};CXXFLAGS=${CMAKE_CXX_FLAGS}"
      LABELS package SKIP_RETURN_CODE 77 TIMEOUT 1800)
endforeach()
set_tests_properties(package.find_package package.pkg_config package.tarball package.deb package.conda_recipe
    PROPERTIES FIXTURES_REQUIRED packages)

# Without ccache the fetched copy is compiled afresh, with no build type and so with no optimisation.
if(SUBLET_CCACHE IN_LIST CMAKE_CXX_COMPILER_LAUNCHER)
  configure_file(as_built.cmake.in as_built.cmake @ONLY)
  set_property(TEST package.fetch_content APPEND PROPERTY
      ENVIRONMENT AS_BUILT=${CMAKE_CURRENT_BINARY_DIR}/as_built.cmake)
endif()
