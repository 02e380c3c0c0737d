#include "jit/cache/cache.hpp"

#include <condition_variable>
#include <list>
#include <map>
#include <mutex>
#include <set>

#include "jit/cache/disk.hpp"
#include "jit/codegen/foreign.hpp"
#include "jit/codegen/math_library.hpp"
#include "jit/llvm/host_library.hpp"
#include "support/warning.hpp"

namespace sublet::detail::jit {
namespace {

constexpr std::string_view build_id =
#include "build_id.inc"
    ;

Digest key_of(const Module& module, const TargetInfo& route) {
  Hasher hasher;
  hasher.add(toolchain_key(route, library_call(module), module.foreign)).add(hash(module));
  if (wants_lines(route.family)) hasher.add(hash_places(module));
  return hasher.finish();
}

/// The images used most recently. Threads that want the same missing one wait for the first to make it.
class MemoryCache {
 public:
  Compiled get(Digest key, FunctionRef<Compiled()> make) {
    std::unique_lock lock(mutex_);
    made_.wait(lock, [&] { return !in_progress_.contains(key); });
    if (const auto found = index_.find(key); found != index_.end()) {
      recent_.splice(recent_.begin(), recent_, found->second);
      return {found->second->image, std::nullopt};
    }
    in_progress_.insert(key);
    lock.unlock();

    const Claim claim{*this, key};
    Compiled compiled = make();
    if (compiled.image) insert(key, compiled.image);
    return compiled;
  }

 private:
  static constexpr std::size_t capacity = std::size_t{64} << 20;

  struct Item {
    Digest key;
    std::shared_ptr<const Image> image;
  };

  struct Claim {
    MemoryCache& cache;
    Digest key;

    ~Claim() {
      const std::scoped_lock lock(cache.mutex_);
      cache.in_progress_.erase(key);
      cache.made_.notify_all();
    }
  };

  void insert(Digest key, const std::shared_ptr<const Image>& image) {
    const std::scoped_lock lock(mutex_);
    recent_.push_front({key, image});
    index_[key] = recent_.begin();
    bytes_ += image->size();
    while (bytes_ > capacity) {
      bytes_ -= recent_.back().image->size();
      index_.erase(recent_.back().key);
      recent_.pop_back();
    }
  }

  std::mutex mutex_;
  std::condition_variable made_;
  std::set<Digest> in_progress_;
  std::list<Item> recent_;
  std::map<Digest, std::list<Item>::iterator> index_;
  std::size_t bytes_ = 0;
};

Compiled load_or_compile(Digest key, const Module& module, const TargetInfo& route, Assembler assemble) {
  const auto compile = [&] {
    Output output = compile_module(module, route, Listings::none);
    return std::make_shared<const Image>(output.is_ptx ? assemble(output.image) : std::move(output.image));
  };

  const auto folder = cache_folder();
  if (!folder) {
    warn_once("cache", "there is no home folder, so compiled kernels are not kept; set SUBLET_CACHE_DIR");
    return {compile(), "there is no cache folder"};
  }

  const DiskCache disk(*folder);
  auto found = disk.load(key);
  if (auto* image = std::get_if<Image>(&found)) {
    return {std::make_shared<const Image>(std::move(*image)), std::nullopt};
  }
  const bool damaged = std::get<DiskCache::Miss>(found) == DiskCache::Miss::damaged;
  Compiled compiled{compile(), damaged ? "its file in the cache was damaged" : "it was not in the cache"};
  disk.store(key, *compiled.image);
  return compiled;
}

MemoryCache& memory() {
  // Never destroyed, since the destructors of other globals may launch.
  static auto& instance = *new MemoryCache;
  return instance;
}

}  // namespace

Digest toolchain_key(const TargetInfo& target, std::optional<MathFunction> math,
                     const ForeignFunctions& foreign) {
  const TargetInfo route = route_for(target, foreign);
  Hasher hasher;
  hasher.add(build_id)
      .add(route.name)
      .add(route.compiler)
      .add(route.driver_version)
      .add(wants_lines(route.family));
  if (route.family == TargetInfo::Family::host) hasher.add(host_description());
  hasher.add(route.compiler == Compiler::vendor ? vendor_identity(route)
                                                : math_library_identity(math, route.family));
  return hasher.add(foreign_toolchain(foreign, route)).finish();
}

Compiled compile_cached(const Module& module, const TargetInfo& architecture, Assembler assemble) {
  const TargetInfo route = route_for(architecture, module.foreign);
  const Digest key = key_of(module, route);
  Compiled compiled = memory().get(key, [&] { return load_or_compile(key, module, route, assemble); });
  compiled.key = key;
  return compiled;
}

std::shared_ptr<const Image> find_cached(Digest key) {
  const auto from_disk = [&] {
    const auto folder = cache_folder();
    auto found = folder ? DiskCache(*folder).load(key) : DiskCache::Miss::absent;
    Image* const image = std::get_if<Image>(&found);
    return Compiled{image != nullptr ? std::make_shared<const Image>(std::move(*image)) : nullptr,
                    std::nullopt};
  };
  return memory().get(key, from_disk).image;
}

}  // namespace sublet::detail::jit
