# `cpack` in the build folder makes a relocatable tarball and, where there is dpkg, a .deb.

install(FILES LICENSE NOTICE DESTINATION share/doc/sublet)

set(CPACK_GENERATOR TGZ)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_PACKAGE_NAME sublet)
set(CPACK_PACKAGE_VENDOR "The Sublet authors")
set(CPACK_PACKAGE_CONTACT "The Sublet authors" CACHE STRING "The maintainer that a .deb names")
set(CPACK_PACKAGE_DESCRIPTION
    "A C++20 library that builds kernels at run time, proves them free of data races,
and compiles them for NVIDIA, AMD and the CPU. LLVM is built in.")
set(CPACK_PACKAGE_FILE_NAME sublet-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_STRIP_FILES ON)

find_program(SUBLET_DPKG dpkg)
if(SUBLET_DPKG)
  list(APPEND CPACK_GENERATOR DEB)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION devel)
  # The lab compiles experiments with the user's compiler.
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "g++ (>= 4:12)")

  # dpkg-shlibdeps adds the oldest versions that will do.
  find_program(SUBLET_SHLIBDEPS dpkg-shlibdeps)
  if(SUBLET_SHLIBDEPS)
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  else()
    set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6, libgcc-s1, libgomp1, libstdc++6, zlib1g")
  endif()
endif()

include(CPack)
