// Runs the whole test program under Vulkan's validation layers, where any message fails the test that caused it. The
// layers also run spirv-val on every module.
#include "weft/targets/vulkan/devices.hpp"

#include <doctest/doctest.h>

#include <csignal>
#include <cstdlib>
#include <string>
#include <string_view>
#include <sys/mman.h>
#include <unistd.h>

namespace weft::detail::vulkan {
namespace {

constexpr std::string_view settings = R"(
khronos_validation.debug_action = VK_DBG_LAYER_ACTION_LOG_MSG,VK_DBG_LAYER_ACTION_BREAK
khronos_validation.report_flags = error,warn
khronos_validation.enables = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT
khronos_validation.disables = VK_VALIDATION_FEATURE_DISABLE_SHADER_VALIDATION_CACHE_EXT
)";

/// Set while a test provokes messages.
int* volatile expected_messages = nullptr;

/// The layers raise the signal themselves, on the thread that made the faulty call.
void on_message(int) {
  if (expected_messages) ++*expected_messages;
  else if (doctest::is_running_in_test) FAIL_CHECK("Vulkan's validation layers printed a message");
  else std::abort();
}

const bool layers_are_requested = [] {
  const int file = memfd_create("vk_layer_settings.txt", 0);
  setenv("VK_LAYER_SETTINGS_PATH", ("/proc/self/fd/" + std::to_string(file)).c_str(), 1);
  setenv("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation", 1);
  return ::write(file, settings.data(), settings.size()) > 0;
}();

/// An LLVM that an earlier test has loaded may have taken the signal for itself.
struct SignalClaimer final : doctest::IReporter {
  explicit SignalClaimer(const doctest::ContextOptions&) {}
  void test_case_start(const doctest::TestCaseData&) override { std::signal(SIGTRAP, on_message); }
  void report_query(const doctest::QueryData&) override {}
  void test_run_start() override {}
  void test_run_end(const doctest::TestRunStats&) override {}
  void test_case_reenter(const doctest::TestCaseData&) override {}
  void test_case_end(const doctest::CurrentTestCaseStats&) override {}
  void test_case_exception(const doctest::TestCaseException&) override {}
  void subcase_start(const doctest::SubcaseSignature&) override {}
  void subcase_end() override {}
  void log_assert(const doctest::AssertData&) override {}
  void log_message(const doctest::MessageData&) override {}
  void test_case_skipped(const doctest::TestCaseData&) override {}
};
REGISTER_LISTENER("signal", 0, SignalClaimer);

int messages_from(FunctionRef<void()> action) {
  int count = 0;
  expected_messages = &count;
  action();
  expected_messages = nullptr;
  return count;
}

TEST_CASE("the validation layers are on, and notice a missing barrier" * doctest::test_suite("vulkan")) {
  REQUIRE(layers_are_requested);
  const Context& context = immortal<Devices>().open(0)->context;
  const Ref<Region> from = context.device_memory.allocate(1 << 20), to = context.device_memory.allocate(1 << 20);
  vk::BufferCopy range;
  range.size = 4;
  const auto copy = [&](int times) {
    const Ref<CommandQueue> queue(new CommandQueue(context, context.queue));
    const auto work = [&](vk::CommandBuffer commands) {
      for (int i = 0; i < times; ++i) commands.copyBuffer(from->start.buffer, to->start.buffer, 1, &range, api());
    };
    queue->submit(context.take_recorder(), work, {}, 0);
    queue->wait();
  };
  CHECK(messages_from([&] { copy(1); }) == 0);
  CHECK(messages_from([&] { copy(2); }) == 1);
}

} // namespace
} // namespace weft::detail::vulkan
