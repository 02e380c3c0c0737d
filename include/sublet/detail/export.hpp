#pragma once

#define SUBLET_API __attribute__((visibility("default")))

/// Gives a new symbol to a function whose structs have grown since 0.1.0. The old one serves old programs.
#define SUBLET_REVISION_2 __attribute__((abi_tag("r2")))
