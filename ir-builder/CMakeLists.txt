sublet_layer(ir_builder support)
# Its headers are named from here, as in "ir/builder.hpp".
target_include_directories(sublet_ir_builder PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
