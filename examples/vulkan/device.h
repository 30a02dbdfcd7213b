/* The least Vulkan that runs a compute shader. Nothing here concerns Foldry. */
#ifndef DEVICE_H_
#define DEVICE_H_

#include <vulkan/vulkan.h>

typedef struct Device {
  VkInstance instance;
  VkPhysicalDevice physical;
  VkDevice handle;
  VkQueue queue;
  VkCommandPool commands;
} Device;

/* A storage buffer that the host can read and write. */
typedef struct Buffer {
  VkBuffer handle;
  VkDeviceMemory memory;
  float* values;
} Buffer;

/* Prints both and exits. */
_Noreturn void fail(const char* what, const char* why);
void check(VkResult result, const char* call);
#define CHECK(call) check(call, #call)

Device open_device(void);
void close_device(const Device* device);

Buffer create_buffer(const Device* device, uint32_t count);
void destroy_buffer(const Device* device, const Buffer* buffer);

VkCommandBuffer begin_commands(const Device* device);
/* Submits them, and waits until the host can see what they wrote. */
void finish_commands(const Device* device, VkCommandBuffer commands);

#endif /* DEVICE_H_ */
