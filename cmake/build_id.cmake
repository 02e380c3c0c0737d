# Writes to OUTPUT a string literal that changes with LLVM_VERSION and with any of the SOURCES.
set(digests "")
foreach(source IN LISTS SOURCES)
  file(SHA256 ${source} digest)
  string(APPEND digests ${digest})
endforeach()
string(SHA256 digest ${digests})
string(SUBSTRING ${digest} 0 16 digest)
file(WRITE ${OUTPUT} "\"${digest}, LLVM ${LLVM_VERSION}\"\n")
