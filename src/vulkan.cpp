// The compiler and the runtime of the Vulkan target, for programs that build them once (WEFT_COMPILE_ONCE).

// These make Vulkan-Hpp quicker to compile. They change its types, so those get a namespace that no user's file has.
#define VULKAN_HPP_NAMESPACE weft_vk
#define VULKAN_HPP_DISABLE_ENHANCED_MODE
#define VULKAN_HPP_NO_CONSTRUCTORS
#define VULKAN_HPP_NO_SETTERS
#define VULKAN_HPP_NO_SPACESHIP_OPERATOR
#define VULKAN_HPP_NO_TO_STRING

#include "weft/targets/vulkan/compile.hpp"
