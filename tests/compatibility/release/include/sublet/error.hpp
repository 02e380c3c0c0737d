// Sublet reports every failure by throwing one of these. It never aborts, and no destructor throws.
#pragma once

#include <stdexcept>
#include <sublet/detail/export.hpp>

namespace sublet {

class SUBLET_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A kernel, or its schedule, is malformed or past a limit.
class SUBLET_API BuildError : public Error {
 public:
  using Error::Error;
};

/// Items would race, or a launch conflicts with another borrow of the same data.
class SUBLET_API BorrowError : public Error {
 public:
  using Error::Error;
};

/// A subscript is out of range, an integer is divided by zero, or a `require` fails.
class SUBLET_API BoundsError : public Error {
 public:
  using Error::Error;
};

/// A call's arguments have the wrong number, type, rank or size.
class SUBLET_API ArgumentError : public Error {
 public:
  using Error::Error;
};

/// A kernel cannot be compiled for a target.
class SUBLET_API CompileError : public Error {
 public:
  using Error::Error;
};

/// A device is missing or full, or its driver fails.
class SUBLET_API DeviceError : public Error {
 public:
  using Error::Error;
};

}  // namespace sublet
