cxx_compiler: [gxx]
cxx_compiler_version: ["14"]
c_stdlib: [sysroot]
# gettid() came with glibc 2.30.
c_stdlib_version: ["2.34"]
