include(CMakePackageConfigHelpers)

install(TARGETS sublet EXPORT Sublet LIBRARY DESTINATION lib)
install(DIRECTORY include/sublet DESTINATION include)

install(EXPORT Sublet NAMESPACE Sublet:: FILE SubletConfig.cmake DESTINATION lib/cmake/Sublet)
write_basic_package_version_file(SubletConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/SubletConfigVersion.cmake DESTINATION lib/cmake/Sublet)

configure_file(cmake/sublet.pc.in sublet.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/sublet.pc DESTINATION lib/pkgconfig)
