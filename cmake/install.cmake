include(CMakePackageConfigHelpers)

install(TARGETS sublet sublet-runtime EXPORT Sublet LIBRARY DESTINATION lib)
install(DIRECTORY include/sublet DESTINATION include)

install(EXPORT Sublet NAMESPACE Sublet:: FILE SubletTargets.cmake DESTINATION lib/cmake/Sublet)
install(FILES cmake/SubletConfig.cmake cmake/sublet_add_library.cmake cmake/library_main.cpp
    DESTINATION lib/cmake/Sublet)
write_basic_package_version_file(SubletConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/SubletConfigVersion.cmake DESTINATION lib/cmake/Sublet)

foreach(library sublet sublet-runtime)
  configure_file(cmake/sublet.pc.in ${library}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${library}.pc DESTINATION lib/pkgconfig)
endforeach()
