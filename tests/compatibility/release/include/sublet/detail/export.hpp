#pragma once

#define SUBLET_API __attribute__((visibility("default")))
