// The `board_heap` module: gives the firmware an ESP32's heap, which the simulator does not share.
//
// The simulator keeps the area that the interpreter starts with. Whose an allocation is depends on where the
// globals of the running code lie. The firmware's areas are added as the esp32 port adds its second one: when
// an allocation fails even after a collection.

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "py/bc.h"
#include "py/gc.h"
#include "py/objfun.h"
#include "py/objint.h"
#include "py/runtime.h"
#include "py/smallint.h"

#define AREAS 2
#define AREA_BYTES (56 * 1024 + 48)  // with its header and tables
#define USABLE_BYTES 56000
#define FROZEN_POOL_NAMES 10  // a board's first pool of names in the heap has twice as many
#define SIMULATOR_AREA (&MP_STATE_MEM(area))

static _Alignas(MICROPY_BYTES_PER_GC_BLOCK) char areas[AREAS][AREA_BYTES];
static bool is_split;
static mp_obj_t on_refusal;
static size_t latest_free, least_free = SIZE_MAX, shortest_stretch = SIZE_MAX;
static bool is_simulators_name[1 << 16];

bool in_simulator(void) {
    byte *globals = (byte *)mp_globals_get();
    return !is_split || (SIMULATOR_AREA->gc_pool_start <= globals && globals < SIMULATOR_AREA->gc_pool_end);
}

static size_t areas_in_use(void) {
    size_t count = 0;
    for (mp_state_mem_area_t *area = SIMULATOR_AREA->next; area; area = area->next) {
        count++;
    }
    return count;
}

void *next_area(void) {
    return areas[SIMULATOR_AREA->next == (void *)areas[0]];
}

size_t gc_get_max_new_split(void) {
    return areas_in_use() < AREAS ? AREA_BYTES : 0;
}

// Describes the firmware's heap alone.
void __real_gc_info(gc_info_t *info);
void __wrap_gc_info(gc_info_t *info) {
    mp_state_mem_area_t simulators = *SIMULATOR_AREA;
    size_t to_come = AREAS - areas_in_use();
    *info = (gc_info_t) {0};
    if (simulators.next) {
        *SIMULATOR_AREA = *simulators.next;
        __real_gc_info(info);
        *SIMULATOR_AREA = simulators;
    }
    info->max_new_split = 0;
    info->free += to_come * USABLE_BYTES;
    info->max_free = to_come ? USABLE_BYTES / MICROPY_BYTES_PER_GC_BLOCK : info->max_free;
}

// The heap is measured at the firmware's own collections, since one more would change its layout.
void __real_gc_collect_end(void);
void __wrap_gc_collect_end(void) {
    __real_gc_collect_end();
    gc_info_t info;
    __wrap_gc_info(&info);
    latest_free = info.free;
    least_free = MIN(least_free, info.free);
    shortest_stretch = MIN(shortest_stretch, info.max_free * MICROPY_BYTES_PER_GC_BLOCK);
}

// Tells of each MemoryError, even one that the firmware goes on to catch.
NORETURN void __real_m_malloc_fail(size_t size);
NORETURN void __wrap_m_malloc_fail(size_t size) {
    if (!in_simulator()) {
        mp_obj_t module = mp_obj_dict_get(MP_OBJ_FROM_PTR(mp_globals_get()), MP_OBJ_NEW_QSTR(MP_QSTR___name__));
        mp_call_function_2(on_refusal, MP_OBJ_NEW_SMALL_INT(size), module);
    }
    __real_m_malloc_fail(size);
}

// Until nlr_pop_jump_callback(true) or an exception, allocations are charged to the owner of these globals.
#define CHARGE_TO(owner) \
    nlr_jump_callback_node_globals_locals_t callers = {.globals = mp_globals_get(), .locals = mp_locals_get()}; \
    nlr_push_jump_callback(&callers.callback, mp_globals_locals_set_from_nlr_jump_callback); \
    mp_globals_set(owner)

// A function's cells and `*arguments` are made before it runs, and are its own.
void __real_mp_setup_code_state(mp_code_state_t *state, size_t count, size_t options, const mp_obj_t *arguments);
void __wrap_mp_setup_code_state(mp_code_state_t *state, size_t count, size_t options, const mp_obj_t *arguments) {
    CHARGE_TO(state->fun_bc->context->module.globals);
    __real_mp_setup_code_state(state, count, options, arguments);
    nlr_pop_jump_callback(true);
}

// An ESP32 reads native code into the heap, and then copies it out.
void __real_mp_unix_alloc_exec(size_t least, void **code, size_t *size);
void __wrap_mp_unix_alloc_exec(size_t least, void **code, size_t *size) {
    m_malloc(least);
    __real_mp_unix_alloc_exec(least, code, size);
}

// The firmware does not find a name that only the simulator has interned.
qstr __real_qstr_find_strn(const char *text, size_t length);
qstr __wrap_qstr_find_strn(const char *text, size_t length) {
    qstr name = __real_qstr_find_strn(text, length);
    return is_simulators_name[name] && !in_simulator() ? MP_QSTRnull : name;
}

// Both must get the same name, so the firmware pays for its first use by interning a twin of that length.
qstr __real_qstr_from_strn(const char *text, size_t length);
qstr __wrap_qstr_from_strn(const char *text, size_t length) {
    qstr name = __real_qstr_from_strn(text, length);
    if (is_simulators_name[name] && !in_simulator()) {
        char twin[length];
        memcpy(twin, text, length);
        twin[0] ^= 0x80;
        __real_qstr_from_strn(twin, length);
        is_simulators_name[name] = false;
    }
    return name;
}

// The simulator's clock is a long integer. The ticks that it makes from that must be small, as a board's are.
mp_obj_t __real_mp_obj_int_binary_op(mp_binary_op_t operation, mp_obj_t left, mp_obj_t right);
mp_obj_t __wrap_mp_obj_int_binary_op(mp_binary_op_t operation, mp_obj_t left, mp_obj_t right) {
    mp_obj_t result = __real_mp_obj_int_binary_op(operation, left, right);
    mp_int_t value;
    bool fits = result != MP_OBJ_NULL && mp_obj_is_exact_type(result, &mp_type_int)
        && mpz_as_int_checked(&((mp_obj_int_t *)result)->mpz, &value) && MP_SMALL_INT_FITS(value);
    return fits && in_simulator() ? MP_OBJ_NEW_SMALL_INT(value) : result;
}

// Makes the firmware's names start a pool and a chunk of their own, of a fresh board's sizes.
static void close_simulators_names(void) {
    for (int filler = 0; MP_STATE_VM(last_pool)->len < FROZEN_POOL_NAMES; filler++) {
        char text[16];
        __real_qstr_from_strn(text, sprintf(text, "#%d", filler));
    }
    MP_STATE_VM(last_pool)->alloc = FROZEN_POOL_NAMES;
    MP_STATE_VM(qstr_last_chunk) = NULL;
    for (qstr name = MP_QSTRnumber_of; name < QSTR_TOTAL(); name++) {
        is_simulators_name[name] = true;
    }
}

// split(on_refusal): from now on, only code that is already loaded allocates in the simulator's area.
static mp_obj_t split(mp_obj_t callback) {
    on_refusal = callback;
    close_simulators_names();
    is_split = true;
    return mp_const_none;
}
static MP_DEFINE_CONST_FUN_OBJ_1(split_obj, split);

// charged(function, *arguments, **options): calls a built-in function with the firmware's heap.
static mp_obj_t charged(size_t count, const mp_obj_t *arguments, mp_map_t *options) {
    CHARGE_TO(&MP_STATE_VM(dict_main));
    mp_obj_t result = mp_call_function_n_kw(arguments[0], count - 1, options->used, arguments + 1);
    nlr_pop_jump_callback(true);
    return result;
}
static MP_DEFINE_CONST_FUN_OBJ_KW(charged_obj, 1, charged);

// figures(): bytes free after the latest collection, the fewest after any, and the shortest longest stretch.
static mp_obj_t figures(void) {
    mp_obj_t items[] = {mp_obj_new_int(latest_free), mp_obj_new_int(least_free), mp_obj_new_int(shortest_stretch)};
    return mp_obj_new_tuple(MP_ARRAY_SIZE(items), items);
}
static MP_DEFINE_CONST_FUN_OBJ_0(figures_obj, figures);

// halt(): ends the process at once.
static mp_obj_t halt(void) {
    _exit(0);
}
static MP_DEFINE_CONST_FUN_OBJ_0(halt_obj, halt);

static const mp_rom_map_elem_t members[] = {
    {MP_ROM_QSTR(MP_QSTR___name__), MP_ROM_QSTR(MP_QSTR_board_heap)},
    {MP_ROM_QSTR(MP_QSTR_split), MP_ROM_PTR(&split_obj)},
    {MP_ROM_QSTR(MP_QSTR_charged), MP_ROM_PTR(&charged_obj)},
    {MP_ROM_QSTR(MP_QSTR_figures), MP_ROM_PTR(&figures_obj)},
    {MP_ROM_QSTR(MP_QSTR_halt), MP_ROM_PTR(&halt_obj)},
};
static MP_DEFINE_CONST_DICT(board_heap_globals, members);
const mp_obj_module_t board_heap_module = {{&mp_type_module}, (mp_obj_dict_t *)&board_heap_globals};
MP_REGISTER_MODULE(MP_QSTR_board_heap, board_heap_module);
