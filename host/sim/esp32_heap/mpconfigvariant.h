// The options of MicroPython's esp32 port that bear on the heap.
#include <stdbool.h>

#define MICROPY_CONFIG_ROM_LEVEL (MICROPY_CONFIG_ROM_LEVEL_EXTRA_FEATURES)
#define MICROPY_ENABLE_EMERGENCY_EXCEPTION_BUF (1)
#define MICROPY_ERROR_REPORTING (MICROPY_ERROR_REPORTING_NORMAL)
#define MICROPY_FLOAT_IMPL (MICROPY_FLOAT_IMPL_FLOAT)
#define MICROPY_GC_SPLIT_HEAP (1)
#define MICROPY_GC_SPLIT_HEAP_AUTO (1)
#define MICROPY_LONGINT_IMPL (MICROPY_LONGINT_IMPL_MPZ)
#define MICROPY_OPT_COMPUTED_GOTO (1)
#define MICROPY_PERSISTENT_CODE_LOAD (1)
#define MICROPY_PY_ALL_INPLACE_SPECIAL_METHODS (1)

// What the Unix port and the simulator need.
#define MICROPY_DEBUG_PRINTERS (1)
#define MICROPY_FLOAT_USE_NATIVE_FLT16 (0)
#define MICROPY_GC_SPLIT_HEAP_N_HEAPS (1)
#define MICROPY_PY_TIME_CUSTOM_SLEEP (1)
#define MICROPY_PY_TIME_TIME_TIME_NS (1)
#define MICROPY_PY_TIME_INCLUDEFILE "ports/unix/modtime.c"
#define MICROPY_PY_OS_INCLUDEFILE "ports/unix/modos.c"
#define MICROPY_PY_OS_URANDOM (1)

// From board_heap.c.
bool in_simulator(void);
void *next_area(void);
#define MP_PLAT_ALLOC_HEAP(size) next_area()
#define MP_PLAT_FREE_HEAP(area)
