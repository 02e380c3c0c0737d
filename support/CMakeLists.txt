sublet_layer(support)
target_include_directories(sublet_support SYSTEM PRIVATE ${SUBLET_XXHASH_INCLUDE})
