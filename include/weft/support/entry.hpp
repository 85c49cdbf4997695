// Selects where the compiler's few entry points are defined.
//
// Header-only, they are inline and every user's file sees their definitions. With WEFT_COMPILE_ONCE
// users see only declarations, and the files in src/ include the definitions.
#pragma once

#ifdef WEFT_COMPILE_ONCE
#define WEFT_ENTRY
#else
#define WEFT_ENTRY inline
#endif
