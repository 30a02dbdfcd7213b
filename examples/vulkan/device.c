#include "device.h"

#include <stdio.h>
#include <stdlib.h>

void fail(const char* what, const char* why) {
  fprintf(stderr, "%s: %s\n", what, why);
  exit(1);
}

void check(VkResult result, const char* call) {
  if (result < 0) fail(call, "Vulkan reports an error");
}

static uint32_t compute_family(VkPhysicalDevice physical) {
  VkQueueFamilyProperties families[16];
  uint32_t count = 16;
  vkGetPhysicalDeviceQueueFamilyProperties(physical, &count, families);
  for (uint32_t i = 0; i < count; ++i) {
    if (families[i].queueFlags & VK_QUEUE_COMPUTE_BIT) return i;
  }
  fail("the first device", "it has no compute queue");
}

Device open_device(void) {
  Device device;
  const VkInstanceCreateInfo instance = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO};
  CHECK(vkCreateInstance(&instance, NULL, &device.instance));
  uint32_t count = 1;
  CHECK(vkEnumeratePhysicalDevices(device.instance, &count, &device.physical));
  if (count == 0) fail("Vulkan", "there is no device; install a driver, such as lavapipe");

  const float priority = 1;
  const VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                         .queueFamilyIndex = compute_family(device.physical),
                                         .queueCount = 1,
                                         .pQueuePriorities = &priority};
  const VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                   .queueCreateInfoCount = 1,
                                   .pQueueCreateInfos = &queue};
  CHECK(vkCreateDevice(device.physical, &info, NULL, &device.handle));
  vkGetDeviceQueue(device.handle, queue.queueFamilyIndex, 0, &device.queue);
  const VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                        .queueFamilyIndex = queue.queueFamilyIndex};
  CHECK(vkCreateCommandPool(device.handle, &pool, NULL, &device.commands));
  return device;
}

void close_device(const Device* device) {
  vkDestroyCommandPool(device->handle, device->commands, NULL);
  vkDestroyDevice(device->handle, NULL);
  vkDestroyInstance(device->instance, NULL);
}

static uint32_t host_memory_type(VkPhysicalDevice physical, uint32_t allowed) {
  const VkMemoryPropertyFlags wanted =
      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  VkPhysicalDeviceMemoryProperties memory;
  vkGetPhysicalDeviceMemoryProperties(physical, &memory);
  for (uint32_t i = 0; i < memory.memoryTypeCount; ++i) {
    if ((allowed >> i & 1) && (memory.memoryTypes[i].propertyFlags & wanted) == wanted) return i;
  }
  fail("the first device", "it has no memory that the host can see");
}

Buffer create_buffer(const Device* device, uint32_t count) {
  Buffer buffer;
  const VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                   .size = count * sizeof(float),
                                   .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
  CHECK(vkCreateBuffer(device->handle, &info, NULL, &buffer.handle));
  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(device->handle, buffer.handle, &needs);
  const VkMemoryAllocateInfo memory = {
      .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
      .allocationSize = needs.size,
      .memoryTypeIndex = host_memory_type(device->physical, needs.memoryTypeBits)};
  CHECK(vkAllocateMemory(device->handle, &memory, NULL, &buffer.memory));
  CHECK(vkBindBufferMemory(device->handle, buffer.handle, buffer.memory, 0));
  void* mapped;
  CHECK(vkMapMemory(device->handle, buffer.memory, 0, VK_WHOLE_SIZE, 0, &mapped));
  buffer.values = mapped;
  return buffer;
}

void destroy_buffer(const Device* device, const Buffer* buffer) {
  vkDestroyBuffer(device->handle, buffer->handle, NULL);
  vkFreeMemory(device->handle, buffer->memory, NULL);
}

VkCommandBuffer begin_commands(const Device* device) {
  const VkCommandBufferAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                            .commandPool = device->commands,
                                            .commandBufferCount = 1};
  VkCommandBuffer commands;
  CHECK(vkAllocateCommandBuffers(device->handle, &info, &commands));
  const VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  CHECK(vkBeginCommandBuffer(commands, &begin));
  return commands;
}

void finish_commands(const Device* device, VkCommandBuffer commands) {
  const VkMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                   .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT,
                                   .dstAccessMask = VK_ACCESS_HOST_READ_BIT};
  vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_HOST_BIT,
                       0, 1, &barrier, 0, NULL, 0, NULL);
  CHECK(vkEndCommandBuffer(commands));
  const VkSubmitInfo submit = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                               .commandBufferCount = 1,
                               .pCommandBuffers = &commands};
  CHECK(vkQueueSubmit(device->queue, 1, &submit, VK_NULL_HANDLE));
  CHECK(vkQueueWaitIdle(device->queue));
  vkFreeCommandBuffers(device->handle, device->commands, 1, &commands);
}
