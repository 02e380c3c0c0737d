#include "runtime/launch/list_tester.hpp"

#include <algorithm>

#include "runtime/data/storage.hpp"

namespace sublet::detail {

ListTester::ListTester(const LaunchPlan& plan, ListVerdicts& verdicts, const BoundArguments& arguments,
                       std::span<const std::size_t> unready, Mode mode)
    : plan_(plan), verdicts_(verdicts), arguments_(arguments), unready_(unready), mode_(mode) {
  verdicts_.forget();
}

void ListTester::before(std::size_t stage, Registers registers, Lists& lists,
                        FunctionRef<void(std::size_t)> launch_stage) {
  verdicts_.begin_stage();
  if (const auto own = std::ranges::find(plan_.tests, stage, &StageTests::stage); own != plan_.tests.end()) {
    StackMemory memory;
    const auto slots = own->ranges.run(registers, lists, memory);
    for (const LaunchTest& test : own->tests) {
      if (test.kind == LaunchTest::Kind::apart) continue;
      Bits& word = registers[test.on_device.registers + LaunchTest::OnDevice::verdict];
      word = ListVerdicts::passed;
      const std::optional<ListQuestion> question = question_of(plan_, test, slots, registers);
      if (!question) continue;
      pose(*question, test, registers);
      word = answer(test, *question, [&](std::size_t chosen) {
        word = chosen;
        launch_stage(test.on_device.stage);
        launch_stage(test.on_device.stage + 1);
      });
    }
  }
  for (const StageTests& tests : plan_.tests) {
    for (const LaunchTest& test : tests.tests) {
      if (std::ranges::count(test.on_device.writers, stage) != 0) verdicts_.forget(test.parameter);
    }
  }
}

std::size_t ListTester::answer(const LaunchTest& test, const ListQuestion& question,
                               FunctionRef<void(std::size_t)> ask) {
  const auto refresh = [&](ListVerdicts::Verdict& verdict, std::uint64_t version) {
    if (verdict.version == version) return verdict.word;
    verdict.version.reset();
    ask(verdict.word);
    verdict.version = version;
    return verdict.word;
  };
  if (!is_made_in_kernel(plan_, test) && std::ranges::count(unready_, test.parameter) == 0) {
    const Binding& list = arguments_.binding_of(test.parameter);
    if (const auto version = list.storage->version()) {
      const ListVerdicts::Subject subject{question, version->first, list.range.begin};
      ListVerdicts::Verdict* const verdict =
          mode_ == Mode::before_replay ? verdicts_.pinned(subject) : verdicts_.lasting(subject);
      if (verdict != nullptr && mode_ != Mode::recording) return refresh(*verdict, version->second);
      if (verdict != nullptr) {
        verdict->pinned = true;
        return verdict->word;
      }
    }
  }
  return mode_ == Mode::before_replay ? ListVerdicts::passed : refresh(verdicts_.passing({question}), 0);
}

}  // namespace sublet::detail
