// Everything in Sublet. Each header below documents its own part.
#pragma once

// Programs have come to rely on these two.
#include <algorithm>
#include <ranges>

// Sublet itself.
#include <sublet/atomic.hpp>
#include <sublet/bit.hpp>
#include <sublet/buffer.hpp>
#include <sublet/compile.hpp>
#include <sublet/control.hpp>
#include <sublet/debug.hpp>
#include <sublet/device.hpp>
#include <sublet/error.hpp>
#include <sublet/group.hpp>
#include <sublet/kernel.hpp>
#include <sublet/math.hpp>
#include <sublet/random.hpp>
#include <sublet/reduce.hpp>
#include <sublet/schedule.hpp>
#include <sublet/struct.hpp>
#include <sublet/tune.hpp>
#include <sublet/value.hpp>
#include <sublet/view.hpp>
