# `cpack` in the build folder makes a relocatable tarball and, where there is dpkg, a .deb of each component.

install(FILES LICENSE NOTICE DESTINATION share/doc/sublet COMPONENT runtime)

set(SUBLET_MAINTAINER "The Sublet authors <maintainers@users.noreply.sublet.example>"
    CACHE STRING "The maintainer that the .deb files name, as Name <address>")
if(NOT SUBLET_MAINTAINER MATCHES "^[^<>\n]+ <[^<>@ \n]+@[^<>@ \n]+>$")
  message(FATAL_ERROR "SUBLET_MAINTAINER is \"${SUBLET_MAINTAINER}\". Give it as: Name <address>")
endif()

set(CPACK_GENERATOR TGZ)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_NAME sublet)
set(CPACK_PACKAGE_VENDOR "The Sublet authors")
set(CPACK_PACKAGE_CONTACT "${SUBLET_MAINTAINER}")
set(CPACK_PACKAGE_FILE_NAME sublet-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_STRIP_FILES ON)
set(CPACK_COMPONENTS_ALL runtime compiler dev)

find_program(SUBLET_DPKG dpkg)
if(SUBLET_DPKG)
  list(APPEND CPACK_GENERATOR DEB)
  set(CPACK_DEB_COMPONENT_INSTALL ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
  # The first release was one package, which held all of these files.
  set(CPACK_DEBIAN_PACKAGE_CONFLICTS "sublet (<= 0.1.0)")
  set(CPACK_DEBIAN_PACKAGE_REPLACES "sublet (<= 0.1.0)")
  # A process may load both libraries, and one then serves the other's calls.
  set(same_runtime "sublet-runtime (= ${PROJECT_VERSION})")

  set(CPACK_DEBIAN_RUNTIME_PACKAGE_SECTION libs)
  set(CPACK_DEBIAN_RUNTIME_DESCRIPTION
      "Runs kernels that were compiled ahead of time, on NVIDIA and AMD GPUs and on\nthe CPU. It has no compiler in it.")

  set(CPACK_DEBIAN_COMPILER_PACKAGE_SECTION devel)
  set(CPACK_DEBIAN_COMPILER_DESCRIPTION
      "Builds kernels at run time, proves them free of data races, and compiles them.\nLLVM is built in. It includes the sublet command.")
  set(CPACK_DEBIAN_COMPILER_PACKAGE_DEPENDS ${same_runtime})
  set(CPACK_DEBIAN_COMPILER_PACKAGE_PROVIDES sublet)
  # The lab compiles experiments with the headers and the user's compiler.
  set(CPACK_DEBIAN_COMPILER_PACKAGE_RECOMMENDS "sublet-dev, g++ (>= 4:12)")

  set(CPACK_DEBIAN_DEV_PACKAGE_SECTION libdevel)
  set(CPACK_DEBIAN_DEV_DESCRIPTION
      "The headers for C++ and C, the module for Fortran, and the files for CMake and\npkg-config. Building kernels also takes sublet-compiler.")
  set(CPACK_DEBIAN_DEV_PACKAGE_DEPENDS ${same_runtime})
  set(CPACK_DEBIAN_DEV_PACKAGE_RECOMMENDS sublet-compiler)

  # dpkg-shlibdeps adds the oldest versions that will do.
  find_program(SUBLET_SHLIBDEPS dpkg-shlibdeps)
  if(SUBLET_SHLIBDEPS)
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  else()
    set(CPACK_DEBIAN_RUNTIME_PACKAGE_DEPENDS "libc6, libgcc-s1, libgomp1, libstdc++6")
    string(APPEND CPACK_DEBIAN_COMPILER_PACKAGE_DEPENDS ", ${CPACK_DEBIAN_RUNTIME_PACKAGE_DEPENDS}, zlib1g")
  endif()
endif()

include(CPack)
