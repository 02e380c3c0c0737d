#include "jit/cache/executables.hpp"

#include <sublet/error.hpp>

#include "ir/hash.hpp"
#include "ir/pass_log.hpp"
#include "jit/cache/disk.hpp"
#include "jit/codegen/math_library.hpp"

namespace sublet::detail::jit {

Digest exact_digest(const Program& program) {
  Hasher hasher;
  hasher.add(program.digest);
  for (const Parameter& parameter : program.parameters) hasher.add(parameter.name).add(parameter.structure);
  for (const Site& site : program.sites) hasher.add(site.file).add(site.line).add(site.text);
  ir::add_to(hasher, program.function);
  for (const ir::Op& op : program.function.ops) hasher.add(op.site);
  return hasher.finish();
}

CachedExecutable::CachedExecutable(const Program& program, Digest exact, const PlanKey& key,
                                   const Schedule& schedule, const TargetInfo& target) {
  // A dump is of the passes, which must therefore run.
  if (ir::PassLog::is_dumping()) return;
  Hasher hasher;
  try {
    hasher.add(toolchain_key(target, library_call(program.function), program.foreign));
  } catch (const CompileError&) {
    return;  // A library is missing. If the scheduled code needs it too, compiling will say so.
  }
  hasher.add(exact).add(to_string(schedule));
  for (const Bits constant : key.constants) hasher.add(constant);
  for (const ArgumentLayout& layout : key.layouts) {
    hasher.add(layout.parameter);
    for (const auto [axis, step] : layout.axes()) hasher.add(axis).add(step);
  }
  key_ = hasher.finish();
  folder_ = cache_folder();
}

std::optional<Executable> CachedExecutable::load() const {
  if (!folder_) return std::nullopt;
  // The key covers the format, and the file's own checksum finds damage.
  const auto found = DiskCache(*folder_).load(key_, DiskCache::Kind::executable);
  const Bytes* bytes = std::get_if<Bytes>(&found);
  return bytes != nullptr ? std::optional(deserialize(*bytes)) : std::nullopt;
}

void CachedExecutable::store(Executable executable) const {
  if (!folder_) return;
  for (Variant& variant : executable.variants) variant.image.reset();
  DiskCache(*folder_).store(key_, serialize(executable), DiskCache::Kind::executable);
}

}  // namespace sublet::detail::jit
