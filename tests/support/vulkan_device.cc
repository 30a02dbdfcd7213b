#include "tests/support/vulkan_device.h"

#include <cstring>

#include "tests/support/vulkan_commands.h"

namespace foldry::test {
namespace {

VkPhysicalDevice ChooseDevice() {
  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .apiVersion = VK_API_VERSION_1_3};
  const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                  .pApplicationInfo = &application};
  VkInstance instance;
  VK_CHECK(vkCreateInstance, &info, nullptr, &instance);
  const auto devices = Enumerate<VkPhysicalDevice>(vkEnumeratePhysicalDevices, instance);
  if (devices.empty()) throw std::runtime_error("there is no Vulkan device");
  for (VkPhysicalDevice device : devices) {
    VkPhysicalDeviceProperties properties;
    vkGetPhysicalDeviceProperties(device, &properties);
    if (properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU) return device;
  }
  return devices.front();
}

void WriteAddress(const Submission& submission, const Address& address, VkDeviceAddress value) {
  const std::span<char> holder = submission.buffer(address.buffer).mapped;
  if (address.offset + sizeof value > holder.size()) {
    throw std::runtime_error("an address lies outside its buffer");
  }
  std::memcpy(&holder[address.offset], &value, sizeof value);
}

}  // namespace

VulkanDevice::VulkanDevice() : physical(ChooseDevice()) {
  const auto families =
      Enumerate<VkQueueFamilyProperties>(vkGetPhysicalDeviceQueueFamilyProperties, physical);
  constexpr VkQueueFlags kNeeded = VK_QUEUE_COMPUTE_BIT | VK_QUEUE_GRAPHICS_BIT;
  while ((families.at(queue_family).queueFlags & kNeeded) != kNeeded) ++queue_family;

  VkPhysicalDeviceShaderAtomicFloatFeaturesEXT float_atomics{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT};
  VkPhysicalDeviceVulkan13Features v13{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES};
  VkPhysicalDeviceVulkan12Features v12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, &v13};
  VkPhysicalDeviceVulkan11Features v11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, &v12};
  VkPhysicalDeviceFeatures2 features{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &v11};
  std::vector<const char*> extensions;
  for (const VkExtensionProperties& offered :
       Enumerate<VkExtensionProperties>(vkEnumerateDeviceExtensionProperties, physical, nullptr)) {
    if (std::strcmp(offered.extensionName, VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME) == 0) {
      extensions.push_back(VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME);
      v13.pNext = &float_atomics;
    }
  }
  vkGetPhysicalDeviceFeatures2(physical, &features);

  const float priority = 1;
  const VkDeviceQueueCreateInfo queue_info{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                           .queueFamilyIndex = queue_family,
                                           .queueCount = 1,
                                           .pQueuePriorities = &priority};
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = &features,
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queue_info,
                                .enabledExtensionCount = Count(extensions),
                                .ppEnabledExtensionNames = extensions.data()};
  VK_CHECK(vkCreateDevice, physical, &info, nullptr, &device);
  vkGetDeviceQueue(device, queue_family, 0, &queue);
}

void VulkanDevice::Run(Request& request) const {
  Submission submission(*this);
  submission.Begin();
  for (const std::string& bytes : request.buffers) submission.AddBuffer(bytes);
  for (const Address& address : request.addresses) {
    const VkBufferDeviceAddressInfo target{.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                           .buffer = submission.buffer(address.target).handle};
    WriteAddress(submission, address, vkGetBufferDeviceAddress(device, &target));
  }
  for (const Image& image : request.images) UploadImage(submission, image);
  submission.Barrier();
  for (const Dispatch& dispatch : request.dispatches) RecordDispatch(submission, dispatch);
  for (const Draw& draw : request.draws) RecordDraw(submission, draw);
  for (uint32_t i = 0; i < request.images.size(); ++i) DownloadImage(submission, i);
  submission.Barrier();
  submission.SubmitAndWait();

  // Addresses change from run to run, and replies are compared.
  for (const Address& address : request.addresses) WriteAddress(submission, address, 0);
  for (uint32_t i = 0; i < request.buffers.size(); ++i) {
    const std::span<char> mapped = submission.buffer(i).mapped;
    request.buffers[i].assign(mapped.begin(), mapped.end());
  }
}

}  // namespace foldry::test
