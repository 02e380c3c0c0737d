#include <complex>
#include <sublet/dlpack.hpp>

#include "support/test.hpp"

TEST_SUITE_BEGIN("dlpack");

#ifdef DLPACK_MAJOR_VERSION
#define MANAGED_TENSORS DLManagedTensor, DLManagedTensorVersioned
#else
#define MANAGED_TENSORS DLManagedTensor
#endif

namespace {

Kernel doubling() {
  return Kernel("double",
                [](Mut<float, 2> m) { parallel_for(m.shape(), [&](Index i, Index j) { m(i, j) *= 2; }); });
}

/// What another library would hand over: the odd columns of a matrix on the host, from the last row up.
template <class Managed>
struct Producer {
  Producer() {
    managed.dl_tensor = {memory.data(), {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape.data(), strides.data(), 20};
    managed.manager_ctx = this;
    managed.deleter = [](Managed* self) { ++static_cast<Producer*>(self->manager_ctx)->deletions; };
    if constexpr (requires { managed.version; }) managed.version = {1, 0};
  }

  std::vector<float> memory = tabulate<float>(8, std::identity());
  std::array<std::int64_t, 2> shape{2, 2}, strides{-4, 2};
  Managed managed{};
  int deletions = 0;
};

}  // namespace

TEST_CASE_TEMPLATE("an imported tensor is deleted once, after its last view and graph", M, MANAGED_TENSORS) {
  Producer<M> producer;
  std::optional<Graph> graph;
  {
    const auto view = from_dlpack<float, 2>(device(), &producer.managed);
    device().launch(doubling(), view);
    graph = device().record([&] { device().launch(doubling(), view.slice(0, 0, 1)); });
  }
  device().launch(*graph);
  CHECK(producer.deletions == 0);
  graph.reset();
  CHECK(producer.deletions == 1);
  check_equal(producer.memory, {0, 2, 2, 6, 4, 20, 6, 28});
}

TEST_CASE("a tensor without strides is row-major, and may be borrowed") {
  Producer<DLManagedTensor> producer;
  DLTensor& tensor = producer.managed.dl_tensor;
  tensor.strides = nullptr;
  tensor.byte_offset = 4;
  device().launch(doubling(), from_dlpack<float, 2>(device(), tensor));
  check_equal(producer.memory, {0, 2, 4, 6, 8, 5, 6, 7});
  CHECK(producer.deletions == 0);
}

TEST_CASE("a tensor that is refused stays the caller's") {
  const auto refusal = [](const std::function<void(DLTensor&)>& spoil) {
    Producer<DLManagedTensor> producer;
    spoil(producer.managed.dl_tensor);
    const Message message =
        throws<ArgumentError>([&] { from_dlpack<float, 2>(device(), &producer.managed); });
    CHECK(producer.deletions == 0);
    return message;
  };
  refusal([](DLTensor& t) { t.dtype = {kDLInt, 64, 1}; }).mentions({"holds int64", "not float32"});
  refusal([](DLTensor& t) { t.dtype.lanes = 4; }).mentions({"float32x4"});
  refusal([](DLTensor& t) { t.ndim = 1; }).mentions({"rank 1", "not 2"});
  refusal([](DLTensor& t) { t.device = {kDLCUDA, 7}; }).mentions({"cuda:7", device().name()});
  refusal([](DLTensor& t) { t.device = {kDLVulkan, 0}; }).mentions({"type 7"});
  refusal([](DLTensor& t) { t.shape[0] = -2; }).mentions({"-2"});
  refusal([](DLTensor& t) { t.byte_offset = 21; }).mentions({"multiple of 4"});
  refusal([](DLTensor& t) { t.data = nullptr; }).mentions({"null"});
}

TEST_CASE_TEMPLATE("an exported tensor borrows its buffer, and keeps it alive", M, MANAGED_TENSORS) {
  Buffer<float, 2> buffer = counting<float, 2>({2, 3});
  device().launch(doubling(), buffer);
  M* const tensor = to_dlpack<M>(device(), strided(buffer).block({0, 1}, {2, 2}).transpose());
  CHECK(tensor->dl_tensor.strides[0] == 1);
  CHECK(tensor->dl_tensor.strides[1] == 3);
  CHECK(tensor->dl_tensor.device.device_type == (device().name().starts_with("cuda") ? kDLCUDA : kDLCPU));
  fails<BorrowError>(doubling(), buffer).mentions({"to_dlpack"});

  // Sublet stands in for the consumer.
  device().launch(doubling(), from_dlpack<float, 2>(device(), tensor));
  check_equal(buffer, {0, 4, 8, 6, 16, 20});

  M* const orphan = to_dlpack<M>(device(), counting<float, 2>({1, 3}));
  Buffer<float> sum(1);
  run([](In<float, 2> a, Mut<float> out) { out[0] = a(0, 1) + a(0, 2); },
      from_dlpack<const float, 2>(device(), orphan), sum);
  check_equal(sum, {3});
}

TEST_CASE("each type has DLPack's code") {
  const auto code_of = []<class T>(T) {
    DLManagedTensor* const tensor = to_dlpack(device(), Buffer<T>(1));
    const DLDataType type = tensor->dl_tensor.dtype;
    tensor->deleter(tensor);
    return fmt::format("{}/{}", type.code, type.bits);
  };
  CHECK(code_of(int8_t{}) == "0/8");
  CHECK(code_of(uint64_t{}) == "1/64");
  CHECK(code_of(half{}) == "2/16");
  CHECK(code_of(bfloat16{}) == "4/16");
  CHECK(code_of(std::complex<double>{}) == "5/128");
  CHECK(code_of(true) == "6/8");
}

#ifdef DLPACK_MAJOR_VERSION
TEST_CASE("a versioned tensor says whether it may be written") {
  const Buffer<float, 2> buffer({2, 2});
  auto* const tensor = to_dlpack<DLManagedTensorVersioned>(device(), buffer);
  throws<ArgumentError>([&] { from_dlpack<float, 2>(device(), tensor); }).mentions({"read-only", "const"});
  ++tensor->version.major;
  throws<ArgumentError>([&] { from_dlpack<const float, 2>(device(), tensor); }).mentions({"version 2"});
  tensor->deleter(tensor);
}
#endif
