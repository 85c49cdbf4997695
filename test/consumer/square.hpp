// A kernel that crosses from one file to another.
#pragma once

#include <weft/weft.hpp>

weft::Kernel<weft::In<int, 1>, weft::Out<int, 1>> build_square(const weft::Target& target);
