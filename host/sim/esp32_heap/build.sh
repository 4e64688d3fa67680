#!/usr/bin/env bash
# build.sh FOLDER: builds MicroPython's Unix port for 32-bit x86 with an ESP32's heap, as FOLDER/micropython.
set -euo pipefail
output=$(realpath "$1")
here=$(dirname "$(realpath "$0")")
source "$here/../fetch_micropython.sh"
cd source

# The allocator asks board_heap.c which areas to search, and counts only the firmware's allocations. For speed,
# the simulator's never look back for a gap.
sed -i -e '/for (; area != NULL; area = NEXT_AREA(area), i = 0) {/a if (in_simulator() != (area == &MP_STATE_MEM(area))) continue;' \
    -e '/MP_STATE_MEM(gc_last_free_area) = area;/d' \
    -e 's/if (n_free == 1) {/if (n_free == 1 || in_simulator()) {/' \
    -e 's/MP_STATE_MEM(gc_alloc_amount) += n_blocks;/if (!in_simulator()) &/' py/gc.c

# Names that an ESP32 has in its flash take none of its heap.
grep -ohP 'MP_QSTR_\K\w+' ports/esp32/*.c py/modthread.c extmod/{machine_*,vfs_fat}.c \
    extmod/mod{bluetooth,machine,network,onewire,os,tls_mbedtls}.c |
    sort -u | sed 's/.*/Q(&)/' >>ports/unix/qstrdefsport.h

cp -r "$here" ports/unix/variants/esp32_heap
make -s -C ports/unix -j"$jobs" VARIANT=esp32_heap
cp ports/unix/build-esp32_heap/micropython "$output"
