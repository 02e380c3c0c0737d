# Builds this checkout into three conda packages, which match the components of cmake/install.cmake:
#
#   rattler-build build --recipe packaging/conda --channel conda-forge --output-dir dist/conda
context:
  version: 0.2.0

recipe:
  name: sublet
  version: ${{ version }}

source:
  path: ../..

build:
  number: 0
  skip: not linux

outputs:
  - staging:
      name: sublet-build
    build:
      script:
        - >-
          cmake -S . -B build -G Ninja $CMAKE_ARGS -DCMAKE_BUILD_TYPE=Release -DCMAKE_INSTALL_PREFIX="$PREFIX"
          -DCMAKE_UNITY_BUILD=ON -DSUBLET_TESTS=OFF -DSUBLET_LLVM_CONFIG="$PREFIX/bin/llvm-config"
        - cmake --build build --parallel "$CPU_COUNT"
        - cmake --install build --strip
    requirements:
      build:
        - ${{ compiler('cxx') }}
        - ${{ stdlib('c') }}
        - cmake >=3.22
        - ninja
      host:
        - llvmdev 22.*
        - lld 22.*
        - libgomp
        - zlib
        - zstd-static
        - fmt
        - xxhash
        - cereal
        - nlohmann_json
        - cli11
        - libpng
      # These are linked in.
      ignore_run_exports:
        from_package: [llvmdev, lld, zstd-static, fmt, xxhash]

  - package:
      name: sublet-runtime
    inherit: sublet-build
    build:
      files:
        - lib/libsublet-runtime.so.*
        - share/doc/sublet/*
    requirements:
      ignore_run_exports:
        by_name: [libpng, libzlib]
    tests:
      - package_contents:
          files: [lib/libsublet-runtime.so.0]

  - package:
      name: sublet-dev
    inherit:
      from: sublet-build
      run_exports: false
    build:
      files:
        include:
          - include/sublet/**
          - lib/libsublet-runtime.so
          - lib/cmake/Sublet/*
          - lib/pkgconfig/sublet-runtime.pc
          - share/sublet/**
        exclude:
          - lib/cmake/Sublet/SubletCompiler*
    requirements:
      run:
        - ${{ pin_subpackage('sublet-runtime', exact=True) }}
      run_exports:
        - ${{ pin_subpackage('sublet-runtime', upper_bound='x') }}
    tests:
      - package_contents:
          files: [include/sublet/sublet.h, lib/cmake/Sublet/SubletConfig.cmake]

  - package:
      name: sublet-compiler
    inherit: sublet-build
    build:
      files:
        - bin/sublet
        - lib/libsublet.so*
        - lib/cmake/Sublet/SubletCompiler*
        - lib/pkgconfig/sublet.pc
    requirements:
      run:
        - ${{ pin_subpackage('sublet-dev', exact=True) }}
      run_exports:
        - ${{ pin_subpackage('sublet-compiler', upper_bound='x') }}
    tests:
      - files:
          source: [tests/package/consumer/]
        requirements:
          run:
            - ${{ compiler('cxx') }}
            - cmake
            - ninja
        script:
          - cmake -S tests/package/consumer -B consumer -G Ninja -DCMAKE_PREFIX_PATH="$PREFIX"
          - cmake --build consumer
          - SUBLET_DEVICE=cpu consumer/consumer
          - SUBLET_DEVICE=cpu consumer/shipped consumer/kernels.sublet

about:
  summary: A JIT engine for race-free GPU kernels
  license: Apache-2.0 AND Apache-2.0 WITH LLVM-exception AND BSD-2-Clause AND BSD-3-Clause AND MIT
  license_file: [LICENSE, NOTICE]
