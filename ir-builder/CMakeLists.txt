sublet_layer(sublet_ir_builder)
target_include_directories(sublet_ir_builder SYSTEM PRIVATE ${SUBLET_XXHASH_INCLUDE})
