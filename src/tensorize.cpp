// Defines the entry points of microkernels, for WEFT_COMPILE_ONCE. Only a program that has one links them.
#include "weft/lower/tensorize/tensorize.hpp"
