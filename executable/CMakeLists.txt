sublet_layer(executable support)
target_include_directories(sublet_executable SYSTEM PRIVATE ${SUBLET_CEREAL_INCLUDE})
