MICROPY_FORCE_32BIT = 1
FROZEN_MANIFEST =
COPT = -O2 -DNDEBUG -Wno-error

# Floats are rounded as a board's are, and addresses are the same in every run.
CFLAGS += -msse2 -mfpmath=sse -fno-pie
LDFLAGS += -no-pie

# board_heap.c stands in front of these.
WRAPPED = gc_collect_end gc_info m_malloc_fail mp_obj_int_binary_op mp_setup_code_state
WRAPPED += mp_unix_alloc_exec qstr_find_strn qstr_from_strn
LDFLAGS += $(WRAPPED:%=-Wl,--wrap=%)

MICROPY_PY_BTREE = 0
MICROPY_PY_FFI = 0
MICROPY_PY_SOCKET = 0
MICROPY_PY_SSL = 0
MICROPY_PY_THREAD = 0
MICROPY_VFS_FAT = 0
MICROPY_VFS_LFS1 = 0
