#include "ir/rewriter.hpp"
#include "jit/schedule/passes.hpp"

namespace sublet::detail {
namespace {

class Guard : public ir::Rewriter {
 public:
  using Rewriter::Rewriter;

  // All blocks see one value: a stage clears the flag only in serial code, which runs once they have ended.
  ir::Function around_all(std::size_t slots, std::size_t flag) {
    const ir::Value memory = b.emit({Opcode::buffer, Type::none, {}, slots});
    b.when(b.load(Type::boolean, memory, b.index(static_cast<std::int64_t>(flag))),
           [&] { rewrite_block(source.body); });
    return b.finish();
  }
};

}  // namespace

ir::Function guard_entry(const Plan& plan, const ir::Function& function, std::size_t flag) {
  return Guard(function).around_all(plan.memory_of(Reserved::slots), flag);
}

}  // namespace sublet::detail
