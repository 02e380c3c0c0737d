# Three components, of which each is a package:
#
#   runtime   all that a shipped program needs to launch the kernels of a library
#   dev       what builds such a program
#   compiler  the library with LLVM in it, its files for CMake and pkg-config, and the sublet command
include(CMakePackageConfigHelpers)

install(TARGETS sublet-runtime EXPORT Sublet LIBRARY DESTINATION lib COMPONENT runtime NAMELINK_COMPONENT dev)
install(TARGETS sublet EXPORT SubletCompiler LIBRARY DESTINATION lib COMPONENT compiler)
install(DIRECTORY include/sublet DESTINATION include COMPONENT dev)
install(DIRECTORY fortran DESTINATION share/sublet COMPONENT dev)

install(EXPORT Sublet NAMESPACE Sublet:: FILE SubletTargets.cmake DESTINATION lib/cmake/Sublet COMPONENT dev)
install(EXPORT SubletCompiler NAMESPACE Sublet:: FILE SubletCompilerTargets.cmake DESTINATION lib/cmake/Sublet
    COMPONENT compiler)
write_basic_package_version_file(SubletConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/SubletConfig.cmake ${PROJECT_BINARY_DIR}/SubletConfigVersion.cmake
    cmake/sublet_add_library.cmake cmake/library_main.cpp DESTINATION lib/cmake/Sublet COMPONENT dev)

foreach(library sublet sublet-runtime)
  configure_file(cmake/sublet.pc.in ${library}.pc @ONLY)
endforeach()
install(FILES ${PROJECT_BINARY_DIR}/sublet-runtime.pc DESTINATION lib/pkgconfig COMPONENT dev)
install(FILES ${PROJECT_BINARY_DIR}/sublet.pc DESTINATION lib/pkgconfig COMPONENT compiler)
